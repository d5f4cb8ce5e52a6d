# yaml-language-server: $schema=../schemas/targets.schema.json
#
# Copy this file to the folder in which you run a2a-probe. docs/settings.md lists every key.
default_target: dummy

# For every target. URLs and credentials are never shared.
defaults:
  timeout: 60

targets:
  # The built-in dummy agent.
  dummy:

  # a2a-probe --target local
  # Starts your agent in this file's folder, probes it and stops it.
  local:
    start: npm start
    sut_url: http://127.0.0.1:9999
    no_auth: true

  # a2a-probe --target staging --allow-external
  staging:
    sut_url: https://agent.staging.example.com
    auth_token: ${STAGING_TOKEN}
    other_auth_token: ${STAGING_OTHER_TOKEN:-}
    prompt_working: Count slowly from one to twenty.
    require_bindings: [JSONRPC, HTTP+JSON]
    max_messages: 40
    rate: 10
