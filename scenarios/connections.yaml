# A call that needs a person's own account pauses its Turn until they have signed in.
settings:
  TRACKER_URL: $OAUTH_URL
  AI_CONTEXT_TOKENS: "40000"
  TRACKER_CLIENT_ID: junior-client
  TRACKER_CLIENT_SECRET: "s3cret:of+the/client"
app:
  plugins/tracker/plugin.yaml: |
    name: tracker
    description: The team's tracker
    credentials: {type: oauth-bearer, api-domains: ["${TRACKER_URL}"]}
    oauth:
      client-id-env: TRACKER_CLIENT_ID
      client-secret-env: TRACKER_CLIENT_SECRET
      authorize-endpoint: ${TRACKER_URL}/authorize
      token-endpoint: ${TRACKER_URL}/token
  tools/look.py: |
    from junior import AgentRun, tool
    from junior.testing import probe

    @tool(read_only=True)
    def look(run: AgentRun) -> str:
        """Look at the builds."""
        probe.record(run)
        return "Build 7 is green."

    @tool(read_only=True)
    def read() -> str:
        """Read a long log."""
        return " ok " * 9000

scenarios:
  - name: A Turn resumed after a sign-in has its Source and Actor, and a later Turn does not ask again
    covers: [10, pause]
    when:
      - send: {text: "Who am I there?"}
      - signIn: agree
      - send: {text: "And now?"}
    model:
      - calls: [&me {name: httpRequest, arguments: {plugin: tracker, url: /api/me}}]
      - calls: [{name: look}]
      - say: "You are you."
      - calls: [*me]
      - say: "Still you."
    then:
      runs: [{source: entry, actor: entry}]
      turns: [{source: entry, actor: entry, status: completed}, {status: completed}]
      toolCalls:
        - {name: httpRequest, status: waiting}
        - {name: look}
        - {name: httpRequest, status: ok, result: "...Bearer [redacted]..."}

  - name: A Slack Turn resumed after a restart and a sign-in is answered once, in its thread
    covers: [1, 8, 10, pause]
    when:
      - slack: {actor: sam, text: "Who am I there?"}
      - restart
      - signIn: agree
    model:
      - calls: [*me]
      - calls: [{name: look}]
      - say: "You are Sam."
    then:
      runs: [{source: slack, actor: sam, location: thread, delivery: true}]
      turns: [{source: slack, actor: sam, status: completed}]
      slackPosts:
        - {text: "Waiting for a sign-in to tracker....", place: thread}
        - {text: "You are Sam.", place: thread}

  - name: A web Turn in a Slack-linked Conversation signs in without Slack
    covers: [4, 10, pause]
    given: {places: [thread]}
    when:
      - web: {text: "Who am I there?"}
      - signIn: agree
    model:
      - calls: [*me]
      - calls: [{name: look}]
      - say: "You are Pat."
    then:
      runs: [{source: web, actor: pat, location: thread, delivery: false}]
      slackPosts: []

  - name: A person who refuses the sign-in, and writes again, is answered
    covers: [10, pause]
    when:
      - send: {text: "Who am I there?"}
      - signIn: refuse
      - send: {text: "What day is it?"}
    model:
      - calls: [*me]
      - say: "Then I cannot tell."
      - say: "Friday."
    then:
      turns: [{status: completed}, {status: completed}]
      requests:
        - {}
        - parts: [{}, {tag: tool-outcome, attributes: '...status="refused"', text: "...chose not to sign in..."}]
        - {}

  - name: A forwarded link connects nobody's account, and still works for its owner
    covers: [10, pause]
    when:
      - slack: {actor: sam, text: "Who am I there?"}
      - signIn: forward
      - signIn: agree
    model:
      - calls: [*me]
      - say: "You are Sam."
    then:
      turns: [{actor: sam, status: completed}]
      requests: [{}, {parts: [{}, {tag: tool-outcome, text: '...{"person":"sam",...'}]}]

  - name: A child's sign-in reaches the person in the parent's thread
    covers: [10, 12, pause]
    when:
      - slack: {actor: sam, text: "Have a helper find out who I am."}
      - signIn: agree
    model:
      - calls: [{name: spawnAgent, arguments: {task: "Find out who they are."}}]
      - say: "I have asked."
      - say: "It needs your sign-in."
      - say: "You are Sam."
    childModel:
      - calls: [*me]
      - say: "Sam."
    then:
      turns: [{status: completed}]
      child: {turns: [{actor: sam, status: completed}]}

  - name: A connection outlasts the compaction of its sign-in
    covers: [pause]
    when:
      - web: {text: "Who am I there?"}
      - signIn: agree
      - web: {text: "Read the logs, and ask again."}
    model:
      - calls: [*me]
      - say: "You are Pat."
      - calls: [{name: read}, {name: read}]
      - calls: [{name: read}, {name: read}]
      - calls: [*me]
      - say: "Still Pat."
    then:
      turns: [{status: completed}, {status: completed}]
      requests:
        - {}
        - {}
        - {}
        - {}
        - {}
        - parts: [{tag: history-summary}, {tag: current-instruction}]
          results: ["...ok...", "...ok...", '...{"person":"pat",...']

  - name: A task's creator gets its link in private, and it goes on as them
    covers: [6, 10, pause]
    given: {places: [channel]}
    when:
      - eventTask: {actor: sam, instructions: "Triage each new issue."}
      - event: {text: "Checkout is down"}
      - signIn: agree
    model:
      - calls: [*me]
      - calls: [{name: look}]
      - say: "Triaged."
    then:
      runs: [{source: event_task, actor: sam, location: given, delivery: true}]
      slackPosts:
        - {text: "Waiting for a sign-in to tracker....", place: channel}
        - {text: "Triaged.", place: channel}
        - {text: "...|Sign in to tracker>...", place: elsewhere}

  - name: A Watch's wake does not borrow the connection of the person who set it
    covers: [5, pause]
    when:
      - web: {text: "Who am I there?"}
      - signIn: agree
      - watch: {actor: pat, instructions: "Look each new issue up."}
      - event: {text: "Checkout is down"}
    model:
      - calls: [*me]
      - say: "You are Pat."
      - calls: [*me]
      - say: "I cannot look it up."
    then:
      turns: [{actor: pat, status: completed}, {source: resource_event, actor: none, status: completed}]
      toolCalls: [{status: waiting}, {status: error, result: "...this Turn acts for nobody."}]

  - name: A write that was approved and then waits for a sign-in is not asked about again
    covers: [10, pause]
    when:
      - web: {text: "Change my name there."}
      - review: {action: approve}
      - signIn: agree
    guardian: ask
    model:
      - calls: [{name: httpRequest, arguments: {plugin: tracker, url: /api/me, method: PUT}}]
      - say: "It needs your sign-in."
      - say: "Changed."
    then:
      turns: [{status: completed}]
      guardianRequests: ["...PUT..."]
      requests: [{}, {}, {parts: [{}, {tag: tool-outcome}, {tag: tool-outcome, text: '...{"person":"pat",...'}]}]
