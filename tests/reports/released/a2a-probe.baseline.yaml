# Known failures, which do not fail a run of a2a-probe. Each has a reason, and may have "expires: YYYY-MM-DD".
accepted:
  - check: subscribe.refuses-finished-task
    binding: HTTP+JSON
    protocol_version: "1.0"
    reason: Inherited from the SDK.
