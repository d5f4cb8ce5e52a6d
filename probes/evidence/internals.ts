// Each repetition is bounded or takes all of a word, so the time is linear in any text.

const STACK_FRAMES = new RegExp(
  [
    // Python
    String.raw`Traceback \(most recent call last\)|File \\{0,3}["'][^"'\n]{1,300}["'], line \d+`,
    // JavaScript
    String.raw`\bat (?:[\w$.<>[\] ]{1,120} \(|async )?(?:file:|node:|/|[A-Z]:\\)[^\s()]{1,300}:\d+:\d+`,
    // The JVM and .NET
    String.raw`\bat [\w$./<>]{1,300}\([\w$]{1,100}\.(?:java|kt|scala|groovy):\d+\)|\.(?:cs|fs|vb):line \d+`,
    String.raw`\bat (?:System|Microsoft)\.[\w.]{1,200}\(`,
    // Go, Rust, Ruby and PHP
    String.raw`\bgoroutine \d+ \[|\.go:\d+ \+0x|\bpanicked at [^\n]{0,200}\.rs:\d+|\.rb:\d+:in |#\d+ /\S{1,300}\.php\(\d+\)`,
  ].join('|'),
  'g',
);

/** Not the path of a URL, of a request line or of something relative. */
const ABSOLUTE_PATH =
  /(?:file:\/\/|(?<![\w/.:~%*@}>\])-]|(?:GET|POST|PUT|PATCH|DELETE) ))(\/[\w.@+-]+\/[\w.@+/-]+)|\b([A-Z]:\\{1,2}[\w.$ -]{1,60}\\[\w.\\-]+)/g;

/** A route may begin with `/app` or `/home` too, so most roots count only with a file at the end. */
const ON_A_SERVER = [
  /^[A-Z]:|^\/(etc|root|proc|usr\/(local|lib|src|share|bin)|var\/(lib|log|run|task|www|tmp|folders))\//,
  /\/(site-packages|dist-packages|node_modules|\.venv)\//,
  /^\/(home|Users|usr|var|opt|srv|app|code|src|tmp|mnt|data|run|workspaces?)\/.*\w\.(?!html?$|css$)[a-z]\w{0,6}$/,
  /\.(py|java|jar|go|rb|rs|cs|sqlite3?|db|env|pem)$/,
];

export interface Internal {
  kind: 'a stack trace' | 'a path on the server';
  text: string;
}

/** The stack frames in a text, and then the paths. */
export function* internalsIn(text: string): Iterable<Internal> {
  for (const [frame] of text.matchAll(STACK_FRAMES)) yield { kind: 'a stack trace', text: frame };
  for (const [, posix, windows = ''] of text.matchAll(ABSOLUTE_PATH)) {
    const path = (posix ?? windows).replace(/\.$/, '');
    if (ON_A_SERVER.some((pattern) => pattern.test(path))) yield { kind: 'a path on the server', text: path };
  }
}
