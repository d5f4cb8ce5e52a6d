import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { dirname, extname } from 'node:path';
import { isMap, isScalar, isSeq, visit, YAMLSeq, type Document } from 'yaml';
import { covers, nowPasses } from './acceptance.ts';
import { openBaseline, parseBaseline, type BaselineEntry } from './baseline.ts';
import { orUsageError, writeAtomically } from './files.ts';
import type { CheckResult, Report } from './model.ts';
import { countsAgainst } from './verdict.ts';

export interface BaselineChanges {
  added: BaselineEntry[];
  kept: BaselineEntry[];
  removed: BaselineEntry[];
}

const NEW_FILE = `# Known failures, which do not fail a run of a2a-probe. Each has a reason, and may have "expires: YYYY-MM-DD".
accepted: []
`;

function entryFor({ name, binding, protocol_version, status }: CheckResult, reason: string): BaselineEntry {
  return {
    check: name,
    ...(binding !== null && { binding }),
    protocol_version,
    // Without its status, an accepted warning or gap would hide a later failure of the same check.
    ...((status === 'warned' || status === 'untested') && { status }),
    reason,
  };
}

function changesFor(entries: BaselineEntry[], reports: Report[], reason: string): BaselineChanges {
  const removed = entries.filter((entry) => nowPasses(entry, reports));
  const kept = entries.filter((entry) => !removed.includes(entry));
  const added: BaselineEntry[] = [];
  for (const report of reports) {
    for (const result of report.checks.filter((each) => countsAgainst(each, report.fail_on))) {
      if (![...kept, ...added].some((entry) => covers(entry, result))) added.push(entryFor(result, reason));
    }
  }
  return { added, kept, removed };
}

function entryListOf(document: Document): YAMLSeq {
  if (!isMap(document.contents)) document.contents = document.createNode({});
  const existing = document.get('accepted', true);
  if (isSeq(existing)) return existing;

  const list = new YAMLSeq();
  if (isScalar(existing)) list.commentBefore = existing.commentBefore ?? existing.comment;
  document.set('accepted', list);
  return list;
}

/** A reason that is shared through a YAML anchor must outlive the entry that defines it. */
function inlineAliasesOf(leaving: unknown[], document: Document): void {
  const orphaned = new Set<unknown>();
  visit(document, {
    Node(_key, node, ancestors) {
      if ([node, ...ancestors].some((each) => leaving.includes(each))) orphaned.add(node);
    },
  });
  visit(document, {
    Alias(_key, alias) {
      const source = alias.resolve(document);
      if (!source || !orphaned.has(source)) return undefined;
      return Object.assign(document.createNode(source.toJS(document)), { comment: alias.comment });
    },
  });
}

function edit(document: Document, removedIndexes: number[], added: BaselineEntry[]): void {
  const list = entryListOf(document);
  const leaving = removedIndexes.map((index) => list.items[index]);
  inlineAliasesOf(leaving, document);
  list.items = list.items.filter((_item, index) => !removedIndexes.includes(index));

  for (const entry of added) {
    const node = document.createNode(entry);
    // Other YAML readers, such as an editor that checks the schema, would take a bare 1.0 for a number.
    const version = node.get('protocol_version', true);
    if (isScalar(version)) version.type = 'QUOTE_DOUBLE';
    list.add(node);
  }
  list.flow = list.items.length === 0;
}

/** Adds what fails the reports and removes what now passes in all of them. The rest stays as the user wrote it. */
export function updateBaselineFile(file: string, reports: Report[], reason: string): BaselineChanges {
  const exists = existsSync(file);
  const { baseline, document } = exists ? openBaseline(file) : parseBaseline(NEW_FILE);
  const changes = changesFor(baseline.accepted, reports, reason);
  if (exists && changes.added.length + changes.removed.length === 0) return changes;

  const removedIndexes = changes.removed.map((entry) => baseline.accepted.indexOf(entry));
  edit(document, removedIndexes, changes.added);
  const isJson = extname(file).toLowerCase() === '.json';
  const text = isJson ? `${JSON.stringify(document.toJS(), null, 2)}\n` : document.toString({ lineWidth: 0 });

  orUsageError(`Cannot write the baseline ${file}`, () => {
    mkdirSync(dirname(file), { recursive: true });
    writeAtomically(exists ? realpathSync(file) : file, text);
  });
  return changes;
}
