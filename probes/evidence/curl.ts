import type { ReportedExchange } from '../../reports/model.ts';

/** One word for a POSIX shell, whatever the text holds. */
export const shellWord = (text: string): string =>
  /^[\w@+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;

/** How a caller's credentials go on a curl line: shell words that name variables, never their values. */
export interface CurlCredentials {
  words: string[];
  query?: string;
}

export function curlLine(request: ReportedExchange['request'], credentials: CurlCredentials): string {
  const { method, url, headers, body } = request;
  const query = credentials.query ? `'${url.includes('?') ? '&' : '?'}'${credentials.query}` : '';
  return [
    'curl -sigN',
    ...(method === 'GET' ? [] : ['-X', method]),
    shellWord(url) + query,
    ...Object.entries(headers).flatMap(([name, value]) => ['-H', shellWord(`${name}: ${value}`)]),
    ...(body === undefined ? [] : ['--data-raw', shellWord(body)]),
    '--compressed',
    ...credentials.words,
  ].join(' ');
}
