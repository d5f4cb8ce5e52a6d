# Faults of the Langflow in requirements.txt, each confirmed on the wire and in its source. Sections are of A2A 0.3.0.
accepted:
  - check: auth.challenges-anonymous-caller
    status: warned
    reason: §4.4 A call without the API key gets a 401 that has no WWW-Authenticate header.
  - check: send.rejects-unsupported-media-type
    status: warned
    reason: §8.2 A file of a type that the card does not list is dropped, and the flow runs on empty text.
  - check: stream.rejects-unsupported-media-type
    status: warned
    reason: §8.2 A file of a type that the card does not list is dropped, and the flow runs on empty text.
  # A race, so most runs pass this check or leave it untested. Keep the entry when a run says that it now passes.
  - check: subscribe.resumes-after-hang-up
    status: failed
    reason: §7.9 tasks/resubscribe is refused with -32004 while the task is still submitted and not yet working.
