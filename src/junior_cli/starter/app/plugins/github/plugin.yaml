name: github
description: GitHub's issues, pull requests, checks and code

env-vars:
  # For GitHub Enterprise Server, set it to https://HOST/api/v3
  GITHUB_API_URL:
    default: https://api.github.com

# Set the three settings of a GitHub App, or else GITHUB_TOKEN.
# The skills need Issues, Pull requests and Contents (read and write), and Checks and Actions (read).
credentials:
  type: github-app
  api-domains:
    - ${GITHUB_API_URL}
  api-headers:
    X-GitHub-Api-Version: "2022-11-28"
  app-id-env: GITHUB_APP_ID
  private-key-env: GITHUB_APP_PRIVATE_KEY
  installation-id-env: GITHUB_INSTALLATION_ID
  auth-token-env: GITHUB_TOKEN

# A channel's usual repository. Ask Junior there to set it.
config-keys: [repo]
target: {type: repository, config-key: repo, command-flags: [--repo]}

runtime-dependencies:
  - {type: system, package: gh}
