export const areaOf = ({ name }: { name: string }): string => name.replace(/\..*/s, '');

/** Whether a pattern of `--only` names this check: by its name, by its area, or with `*`. */
export function matches(pattern: string, check: { name: string }): boolean {
  const [first = '', ...rest] = pattern.toLowerCase().split('*');
  if (rest.length === 0) return first === check.name || first === areaOf(check);
  const last = rest.pop() ?? '';
  let at = check.name.startsWith(first) ? first.length : Infinity;
  for (const piece of rest)
    at = check.name.includes(piece, at) ? check.name.indexOf(piece, at) + piece.length : Infinity;
  return check.name.endsWith(last) && at <= check.name.length - last.length;
}
