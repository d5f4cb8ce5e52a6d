import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { dirname, extname } from 'node:path';
import { isAlias, isMap, isScalar, isSeq, visit, YAMLSeq, type Document, type Node } from 'yaml';
import { changesFor, type BaselineChanges, type Scope } from './baseline-changes.ts';
import { openBaseline, parseBaseline, type BaselineEntry } from './baseline.ts';
import type { RecordChange } from './coverage.ts';
import { orUsageError, writeAtomically } from './files.ts';
import type { Report } from './model.ts';

const NEW_FILE = `# Known failures, which do not fail a run of a2a-probe. Each has a reason, and may have "expires: YYYY-MM-DD".
accepted: []
`;

const RECORD_COMMENT =
  ' Written by "a2a-probe baseline": what passed, by target. A run that no longer judges one of these fails.';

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

/** A list takes one line, unless it is of cases, which are phrases. */
function nodeOf(value: unknown, document: Document): Node {
  const node = document.createNode(value, { aliasDuplicateObjects: false });
  visit(node, {
    Pair(_key, { key, value: member }) {
      const name = isScalar(key) && key.value;
      if (isSeq(member)) member.flow = name !== 'cases';
      // Other YAML readers, such as an editor that checks the schema, would take a bare 1.0 for a number.
      if (isScalar(member) && name === 'protocol_version') member.type = 'QUOTE_DOUBLE';
    },
  });
  return node;
}

function editEntries(document: Document, entries: BaselineEntry[], changes: BaselineChanges): void {
  const list = entryListOf(document);
  const itemOf = (entry: BaselineEntry): unknown => list.items[entries.indexOf(entry)];
  const leaving = changes.removed.map(itemOf);
  const replaced = [...changes.tightened.keys()].map(itemOf).filter(isMap);
  const lists = replaced.flatMap((item) => [item.get('cases', true), item.get('targets', true)]);
  inlineAliasesOf([...leaving, ...lists.filter(isSeq)], document);

  for (const [entry, after] of changes.tightened) {
    const item = itemOf(entry);
    if (isAlias(item)) list.set(entries.indexOf(entry), nodeOf(after, document));
    for (const key of ['cases', 'targets'] as const) {
      if (!isMap(item) || after[key] === entry[key]) continue;
      item.set(key, document.createNode(after[key], { flow: key === 'targets' }));
    }
  }
  list.items = list.items.filter((item) => !leaving.includes(item));
  for (const entry of changes.added) list.add(nodeOf(entry, document));
  list.flow = list.items.length === 0;
}

function editRecords(document: Document, records: RecordChange[]): void {
  if (records.length === 0) return;
  if (!document.has('passed')) {
    const key = Object.assign(document.createNode('passed'), { commentBefore: RECORD_COMMENT, spaceBefore: true });
    document.set(key, null);
  }
  if (!isMap(document.get('passed', true))) document.set('passed', document.createNode({}));
  inlineAliasesOf(
    records.map(({ target }) => document.getIn(['passed', target], true)),
    document,
  );
  for (const { target, record } of records) document.setIn(['passed', target], nodeOf(record, document));
}

/** Brings the file up to date with the reports. What they do not change stays as the user wrote it. */
export function updateBaselineFile(
  file: string,
  reports: Report[],
  reason: string,
  scope: Scope = {},
): BaselineChanges {
  const exists = existsSync(file);
  const { baseline, document } = exists ? openBaseline(file) : parseBaseline(NEW_FILE);
  const changes = changesFor(baseline, reports, reason, scope);
  const { added, removed, tightened } = changes;
  const records = changes.records.filter(({ gained, dropped }) => gained + dropped > 0);
  if (exists && added.length + removed.length + tightened.size + records.length === 0) return changes;

  editEntries(document, baseline.accepted, changes);
  editRecords(document, records);
  const isJson = extname(file).toLowerCase() === '.json';
  const text = isJson
    ? `${JSON.stringify(document.toJS(), null, 2)}\n`
    : document.toString({ lineWidth: 0, flowCollectionPadding: false });

  orUsageError(`Cannot write the baseline ${file}`, () => {
    mkdirSync(dirname(file), { recursive: true });
    writeAtomically(exists ? realpathSync(file) : file, text);
  });
  return changes;
}
