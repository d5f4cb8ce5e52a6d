let interrupted: AbortSignal | undefined;

/** The first signal stops the run, which then cleans up and reports. The second one does not wait for that. */
export function interruption(): AbortSignal {
  if (interrupted) return interrupted;
  const controller = new AbortController();
  let interruptedAt = Infinity;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () => {
      // A terminal and a wrapper such as npx both pass on one Ctrl-C, a moment apart.
      if (performance.now() - interruptedAt > 500) process.exit(3);
      if (controller.signal.aborted) return;
      interruptedAt = performance.now();
      console.error('\nInterrupted: cleaning up. Interrupt again to leave at once.');
      controller.abort(`The run was interrupted by ${name}.`);
    });
  }
  return (interrupted = controller.signal);
}
