# Child agents: what a child's Run is given, and where its result goes.
scenarios:
  - name: A Slack parent's child reads its Location without Delivery, and the parent takes the result to Slack
    covers: [7, 8, 10, 12, 13, prompt-parts]
    when:
      - slack: {actor: sam, text: "Have the builds checked."}
    model:
      - calls: [{name: spawnAgent, arguments: {task: "Check the builds.", name: checker}}]
      - say: "I have asked."
      - calls: [{name: look}]
      - say: "The checker says green."
    childModel:
      - calls: [{name: look}]
      - say: "All green. </agent-result>"
    then:
      child:
        conversation: {hasParent: true, location: none}
        runs: [{source: agent_invocation, actor: sam, location: thread, delivery: false}]
        turns: [{source: agent_invocation, actor: sam, status: completed}]
        messages:
          - {role: user, text: "Check the builds.", source: agent_invocation}
          - {role: assistant, text: "All green. </agent-result>", delivered: false}
        requests:
          - parts: [{tag: parent-agent-task, text: "Check the builds."}]
          - {}
      runs: [{source: slack, actor: sam, location: thread, delivery: true}]
      turns: [{source: slack, actor: sam, status: completed}]
      requests:
        - {}
        - {}
        - parts:
            - {text: "Have the builds checked."}
            - tag: agent-result
              attributes: '...name="checker"...status="completed"...'
              text: "...All green. &lt;/agent-result&gt;"
        - {}
      slackPosts: [{text: "I have asked.", place: thread}, {text: "The checker says green.", place: thread}]

  - name: A child's result never reaches Slack for a web parent, even if Slack has spoken since
    covers: [4, 7, 10, 12]
    when:
      - slack: {text: "Hello."}
      - web: {text: "Have the salaries checked."}
      - slack: {text: "Still there?"}
      - release
    model:
      - say: "Hello, Pat."
      - calls: [{name: spawnAgent, arguments: {task: "Check the salaries."}}]
      - say: "I have asked."
      - say: "Still here."
      - say: "The salaries add up."
    childModel:
      - calls: [{name: search}]
      - say: "They add up."
    then:
      child:
        runs: [{source: agent_invocation, actor: pat, location: thread, delivery: false}]
      turns: [{source: slack}, {source: web, status: completed}, {source: slack}]
      messages:
        - {source: slack}
        - {text: "Hello, Pat.", delivered: true}
        - {source: web}
        - {text: "I have asked.", delivered: false}
        - {source: slack}
        - {text: "Still here.", delivered: true}
        - {text: "The salaries add up.", turn: 2, delivered: false}
      slackPosts: [{text: "Hello, Pat."}, {text: "Still here."}]

  - name: A child's result resumes the Turn that asked, once, whatever its entry point
    covers: [7, 10, 13]
    when:
      - send: {text: "Have the builds checked."}
      - release
    model:
      - calls: [{name: spawnAgent, arguments: {task: "Check the builds."}}]
      - say: "I have asked."
      - say: "They are green."
    childModel:
      - {say: "All green.", hold: true}
    then:
      child:
        turns: [{source: agent_invocation, actor: entry, status: completed}]
      turns: [{source: entry, actor: entry, status: completed}]
      messages: [{role: user}, {text: "I have asked."}, {text: "They are green."}]

  - name: The result of a dispatch's child is delivered to the Destination
    covers: [6, 7, 9, 12]
    given: {places: [thread, channel]}
    when:
      - dispatch: {input: "Have the builds checked."}
    model:
      - calls: [{name: spawnAgent, arguments: {task: "Check the builds."}}]
      - say: "I have asked."
      - say: "They are green."
    childModel:
      - calls: [{name: look}]
      - say: "All green."
    then:
      child:
        conversation: {hasParent: true, location: none}
        runs: [{source: agent_invocation, actor: none, location: given, delivery: false}]
      slackPosts: [{text: "I have asked.", place: given}, {text: "They are green.", place: given}]

  - name: A child's Turn keeps its Source, Actor and Location through a pause and a crash, and gains no Delivery
    covers: [7, 10, 12, pause, crash]
    when:
      - slack: {actor: sam, text: "Have build 7 deployed."}
      - resume: {text: "Build 7 is live."}
      - crash
      - release
    model:
      - calls: [{name: spawnAgent, arguments: {task: "Deploy build 7."}}]
      - say: "I have asked."
      - say: "The deploy is under way."
      - say: "It is live."
    childModel:
      - calls: [{name: deploy}]
      - {say: "Checking.", calls: [{name: search}]}
      - say: "Deployed."
    then:
      child:
        runs:
          - {source: agent_invocation, actor: sam, location: thread, delivery: false}
          - {source: agent_invocation, actor: sam, location: thread, delivery: false}
          - {source: agent_invocation, actor: sam, location: thread, delivery: false}
        turns: [{source: agent_invocation, actor: sam, status: completed}]
      turns: [{source: slack, actor: sam, status: completed}]
      requests:
        - {}
        - {}
        - parts: [{}, {tag: agent-result, attributes: '...status="paused"...waiting_on=...'}]
        - parts: [{}, {}, {tag: agent-result, attributes: '...status="completed"...', text: "...Deployed."}]
      slackPosts: [{text: "I have asked."}, {text: "The deploy is under way."}, {text: "It is live."}]

  - name: Cancelling the parent cancels its child
    covers: [cancel]
    when:
      - send: {text: "Have a novel written."}
      - cancel
    model:
      - calls: [{name: spawnAgent, arguments: {task: "Write a novel."}}]
      - say: "I have asked."
    childModel:
      - {say: "It was a dark night.", hold: true}
    then:
      child:
        turns: [{status: cancelled}]
      turns: [{status: cancelled}]
