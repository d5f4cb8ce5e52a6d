import type { Check } from '../../probes/checks/check.ts';
import { specUrl } from '../../probes/checks/spec-links.ts';
import { closureOf } from '../../probes/checks/plan.ts';
import { VERSIONS } from '../../probes/settings.ts';
import { symptomOf } from '../../specs/findings/advice.ts';
import { checks } from '../../specs/index.ts';
import { checksMatching } from '../run/filter.ts';

export function list(patterns: string[]): void {
  const listed = checksMatching(checks, patterns);
  const width = Math.max(...listed.map(({ name }) => name.length));
  const levelOf = (check: Check): string => (check['1.0'] ?? check['0.3'])?.level ?? '';
  console.log(
    listed.map((check) => `${check.name.padEnd(width)}  ${levelOf(check).padEnd(6)}  ${check.rule}`).join('\n'),
  );
}

export const bindingsOf = ({ kinds }: Check): string => [...new Set(kinds.map(({ binding }) => binding))].join(', ');

export function explain(pattern: string): void {
  const explanations = checksMatching(checks, [pattern]).map((check) => {
    const symptom = symptomOf(check);
    const parts = closureOf(check);
    const conditions = new Set(parts.flatMap(({ when = [] }) => when.map(({ otherwise }) => otherwise)));
    const messages = parts.reduce((sum, part) => sum + (part.messages ?? 0), 0);
    const mayUseMore = parts.some(({ may = [] }) => may.length > 0);
    const needed = messages > 0 ? `at most ${messages}` : 'none';
    const cost = mayUseMore ? `needs ${needed}, and uses more where the settings allow` : needed;
    const facts = [
      ...VERSIONS.map((version) => {
        const { level, section } = check[version] ?? {};
        return [`A2A ${version}`, section ? `${level ?? ''} §${section}  ${specUrl(version, section)}` : 'skipped'];
      }),
      ...(symptom
        ? [
            ['impact', `${symptom.impact}: ${symptom.title}.`],
            ['fix', symptom.fix],
          ]
        : []),
      ['runs', bindingsOf(check) ? `on each of ${bindingsOf(check)}` : 'once'],
      ['messages', `${cost}${messages > 0 || mayUseMore ? ', shared with other checks' : ''}`],
      ...[...conditions].map((otherwise) => ['not when', otherwise]),
    ];
    return [
      check.name,
      `  ${check.rule}`,
      ...facts.map(([label = '', text = '']) => `  ${label.padEnd(10)}${text}`),
    ].join('\n');
  });
  console.log(explanations.join('\n\n'));
}
