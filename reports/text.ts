// The two joiners stay, because emoji and several scripts are spelt with them.
const INVISIBLE = /(?![\t\n\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\ufffe\uffff]/gu;

// GitHub obeys "::" at the start of a line, and text may be wrapped. An address such as [::1] must stay as it is.
const GITHUB_COMMAND = /(?<=^\s*:):|(?<=:):(?=[a-z-]*[g-z])/gi;

// Azure, TeamCity and GitHub's older syntax are obeyed anywhere in a line.
const BRACKET_COMMAND = /(?<=#)#(?=\w*\[)/g;

/** As JSON spells it, so that a JSON body in a curl line keeps its meaning. */
function escapeSequence(character: string): string {
  return character
    .split('')
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .join('');
}

/** Spells out control characters, bidi overrides and whatever XML forbids. Lines and tabs stay. */
export function visibleText(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(INVISIBLE, escapeSequence);
}

/** Makes others' text inert on one line of a terminal or CI log. */
export function plainText(text: string): string {
  return visibleText(text.replace(/[\t\n\r]+/g, ' '))
    .replace(GITHUB_COMMAND, escapeSequence)
    .replace(BRACKET_COMMAND, escapeSequence);
}

export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/\p{Cs}$/u, '')}…` : text;
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}
