import type { Version } from '../settings.ts';

export const SPEC_EDITIONS: Record<Version, string> = { '1.0': '1.0.1', '0.3': '0.3.0' };

/** The anchors of the sections that checks cite. */
const ANCHORS: Record<Version, Record<string, string | undefined>> = { '1.0': {}, '0.3': {} };

export function specUrl(version: Version, section: string): string {
  const anchor = ANCHORS[version][section];
  const page = `https://github.com/a2aproject/A2A/blob/v${SPEC_EDITIONS[version]}/docs/specification.md`;
  return anchor ? `${page}#${section.replaceAll('.', '')}-${anchor}` : page;
}
