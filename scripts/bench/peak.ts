/**
 * An expression for a preloaded script, which gives its process's peak memory in kilobytes. On Linux `maxRSS` starts at
 * the parent's, and the parent may hold an agent with large answers.
 */
export const PEAK_KILOBYTES = `(process.platform === 'linux'
  ? /VmHWM:\\s*(\\d+)/.exec(process.getBuiltinModule('fs').readFileSync('/proc/self/status', 'utf8'))[1]
  : process.resourceUsage().maxRSS)`;
