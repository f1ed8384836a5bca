# A model that is down for longer than the quick tries of one request.
scenarios:
  - name: An outage is waited out, with one notice, and the answer comes when it ends
    covers: [retry, 10]
    when:
      - send: {text: "What changed?"}
    model: [{error: 500}, {error: 503}, {error: 429}, {error: 502}, {error: 529}, {error: 503}, {say: "Two commits."}]
    then:
      turns: [{source: entry, status: completed, error: none}]
      messages:
        - {role: user}
        - {role: system, text: "The model is not answering...HTTP 529...", turn: 1}
        - {role: assistant, text: "Two commits.", turn: 1}
      steps: [user_input, model_response]

  - name: An outage's notice stays off Slack for web input
    covers: [4, retry]
    when:
      - slack: {text: "Hello."}
      - web: {text: "What changed?"}
    model: [{say: "Hello, Pat."}, {error: 503}, {error: 503}, {error: 503}, {error: 503}, {error: 503}, {say: "A lot."}]
    then:
      messages: [{}, {}, {source: web}, {role: system, delivered: false}, {text: "A lot.", delivered: false}]
      slackPosts: [{text: "Hello, Pat."}]

  - name: A child's outage is told in its parent's thread
    covers: [7, retry]
    when:
      - slack: {text: "Have the builds checked."}
      - release
    model:
      - calls: [{name: spawnAgent, arguments: {task: "Check the builds."}}]
      - say: "I have asked."
      - say: "They are green."
    childModel:
      - {calls: [{name: look}], hold: true}
      - {error: 503}
      - {error: 503}
      - {error: 503}
      - {error: 503}
      - {error: 503}
      - say: "All green."
    then:
      child:
        turns: [{status: completed}]
      turns: [{status: completed}]
      slackPosts: [{text: "I have asked."}, {text: "The model is not answering..."}, {text: "They are green."}]
