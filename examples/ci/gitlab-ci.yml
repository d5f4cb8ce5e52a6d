# Add to .gitlab-ci.yml, with these CI/CD variables:
#   A2A_PROBE_SOURCE   a git URL, or the path or URL of a tarball from `npm pack`
#   A2A_STAGING_URL    the agent
#   CONFORMANCE_AUTH_TOKEN and CONFORMANCE_OTHER_AUTH_TOKEN, masked
a2a-conformance:
  image: node:24
  timeout: 20m
  variables:
    CONFORMANCE_ALLOW_EXTERNAL: '1'
  script:
    - npm install --no-save --allow-git=root --allow-remote=root "${A2A_PROBE_SOURCE:?}"
    - npx --no-install a2a-probe --sut-url "$A2A_STAGING_URL" --output-dir a2a-report
  artifacts:
    when: always
    paths:
      - a2a-report
    reports:
      junit: a2a-report/junit.xml
