# Row 14: input from an MCP client is as web input. mcp.yaml has the servers that Junior itself calls.
scenarios:
  - name: MCP input in a new Conversation has no Location or Delivery
    covers: [14, 13]
    when:
      - mcp: {actor: sam, text: "Is the build green?"}
      - mcp: {actor: sam, text: "Which one?"}
    model: [calls: [{name: look}], say: "It is.", say: "Build 7."]
    then:
      conversation: {location: none}
      runs: [{source: mcp, actor: sam, location: none, delivery: false}]
      turns: [{source: mcp, actor: sam, status: completed}, {source: mcp, actor: sam, status: completed}]
      messages:
        - {role: user, text: "Is the build green?", source: mcp, actor: sam, replied: true}
        - {role: assistant, text: "It is.", delivered: false}
        - {role: user, text: "Which one?"}
        - {role: assistant, text: "Build 7.", delivered: false}
      outsider: redacted

  - name: MCP input has its Conversation's Location, and is delivered nowhere
    covers: [14, 13]
    given: {places: [thread, issue]}
    when: [mcp: {text: "Is the build green?"}]
    model: [calls: [{name: look}], say: "It is."]
    then:
      runs: [{source: mcp, actor: pat, location: given, delivery: false}]
      messages: [{source: mcp}, {text: "It is.", delivered: false}]
      slackPosts: []
      githubComments: []

  - name: MCP input does not ride the same person's Slack Turn into Slack
    covers: [14, own-turn]
    when:
      - slack: {text: "Who is on call?"}
      - mcp: {text: "And what do they earn?"}
      - release
    model: &two-answers [{say: "Kim is.", hold: true}, say: "I do not know."]
    then:
      turns: [{source: slack, actor: pat}, {source: mcp, actor: pat, status: completed}]
      slackPosts: [{text: "Kim is."}]

  - name: MCP input does not ride the same person's GitHub Turn to GitHub
    covers: [14, 15, own-turn]
    when:
      - github: {text: "Who is on call?"}
      - mcp: {text: "And what do they earn?"}
      - release
    model: *two-answers
    then:
      turns: [{source: github, actor: pat}, {source: mcp, actor: pat, status: completed}]
      githubComments: [{text: "Kim is."}]

  - name: Web input steers the same person's MCP Turn, which keeps its Source through a pause and a crash
    covers: [14, 10, 11, steering, pause, crash]
    when:
      - mcp: {text: "Deploy build 7."}
      - resume: {text: "Build 7 is live."}
      - web: {text: "Keep it short."}
      - crash
      - release
    model: [calls: [{name: deploy}], calls: [{name: search}], say: "Live."]
    then:
      runs:
        - {source: mcp, actor: pat, location: none, delivery: false}
        - {source: mcp, actor: pat, location: none, delivery: false}
        - {source: mcp, actor: pat, location: none, delivery: false}
      turns: [{source: mcp, actor: pat, status: completed}]
      messages: [{source: mcp, turn: 1}, {source: web, turn: 1, replied: true}, {text: "Live."}]

  - name: An MCP client stops a Turn, and its next input is answered
    covers: [14, cancel]
    when:
      - mcp: {text: "Write a novel."}
      - cancel
      - mcp: {text: "A line will do."}
    model: [{say: "It was a dark night.", hold: true}, say: "Here is a line."]
    then:
      turns: [{status: cancelled}, {status: completed}]
