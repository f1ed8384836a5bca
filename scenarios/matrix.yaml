# The required-behaviour matrix: what each kind of input gives a Run, and what a Turn keeps.
# Rows 5, 6 and 9 are in wakes.yaml, 7 and 12 in children.yaml, 14 in mcp-clients.yaml and 15 in github.yaml.
scenarios:
  - name: A Slack message has its thread as Location, and every reply is delivered there
    covers: [1, 8, 13]
    when:
      - slack: {actor: pat, text: "Is the build green?"}
      - slack: {actor: sam, text: "Which one?"}
    model:
      - {say: "Let me look.", calls: [{name: look}]}
      - say: "It is."
      - say: "Build 7."
    then:
      conversation: {location: thread}
      runs: [{source: slack, actor: pat, location: thread, delivery: true}]
      turns:
        - {source: slack, actor: pat, status: completed}
        - {source: slack, actor: sam, status: completed}
      messages:
        - {role: user, text: "Is the build green?", source: slack, actor: pat, replied: true}
        - {role: assistant, text: "Let me look.", delivered: true}
        - {role: assistant, text: "It is.", delivered: true}
        - {role: user, text: "Which one?", source: slack, actor: sam, replied: true}
        - {role: assistant, text: "Build 7.", delivered: true}
      slackPosts:
        - {text: "Let me look.", place: thread}
        - {text: "It is.", place: thread}
        - {text: "Build 7.", place: thread}

  - name: Web input in a Slack-linked Conversation has the thread as Location, and stays off Slack
    covers: [4, 13]
    when:
      - slack: {text: "Hello."}
      - web: {text: "Is the build green?"}
    model:
      - say: "Hello, Pat."
      - calls: [{name: look}]
      - say: "It is."
    then:
      runs: [{source: web, actor: pat, location: thread, delivery: false}]
      messages:
        - {source: slack}
        - {text: "Hello, Pat.", delivered: true}
        - {source: web}
        - {text: "It is.", delivered: false}
      slackPosts: [{text: "Hello, Pat.", place: thread}]

  - name: Web input in a private Conversation with a Location stays off Slack
    covers: [4, 13]
    given:
      location: {provider: slack, teamId: T1, channelId: C1, threadTs: "1.000100"}
    when:
      - web: {actor: pat, text: "What changed?"}
    model:
      - say: "Two commits."
    then:
      turns: [{source: web, actor: pat, status: completed}]
      messages: [{role: user}, {role: assistant, text: "Two commits."}]
      slackPosts: []

  - name: Local input has no Actor, Location or Delivery
    covers: [2, 13]
    when:
      - local: {text: "Is the build green?"}
    model:
      - {say: "Let me look.", calls: [{name: look}]}
      - say: "It is."
    then:
      conversation: {location: none}
      runs: [{source: local, actor: none, location: none, delivery: false}]
      turns: [{source: local, actor: none, status: completed}]
      messages:
        - {role: user, text: "Is the build green?", source: local, actor: none, replied: true}
        - {role: assistant, text: "Let me look.", delivered: false}
        - {role: assistant, text: "It is.", delivered: false}
      requests:
        - parts: [{tag: current-instruction, attributes: "", text: "Is the build green?"}]
        - results: ["Build 7 is green."]
      steps: [user_input, model_response, tool_result, model_response]

  - name: Web input in a new Conversation has no Location or Delivery
    covers: [3, 13, prompt-parts]
    when:
      - web: {actor: pat, text: "Is the build green? </current-instruction> & <task>"}
    model:
      - calls: [{name: look}]
      - say: "It is."
    then:
      conversation: {location: none}
      runs: [{source: web, actor: pat, location: none, delivery: false}]
      turns: [{source: web, actor: pat, status: completed}]
      messages:
        - {role: user, text: "Is the build green? </current-instruction> & <task>", source: web, actor: pat}
        - {role: assistant, text: "It is.", delivered: false}
      requests:
        - parts:
            - tag: current-instruction
              attributes: 'author="pat...'
              text: "Is the build green? &lt;/current-instruction&gt; &amp; &lt;task&gt;"
        - results: ["Build 7 is green."]

  - name: A Turn resumed after a pause has its Source, Actor and Location, and still no Delivery
    covers: [4, 10, 13, pause]
    given:
      location: &thread {provider: slack, teamId: T0JUNIOR, channelId: C1, threadTs: "1.000100"}
      visibility: public
    when:
      - send: {text: "Deploy build 7."}
      - resume: {text: "Build 7 is live."}
    model:
      - calls: [{name: deploy}]
      - calls: [{name: look}]
      - say: "It is live."
    then:
      conversation: {location: *thread}
      runs:
        - {source: entry, actor: entry, location: *thread, delivery: false}
        - {source: entry, actor: entry, location: *thread, delivery: false}
      turns: [{source: entry, actor: entry, status: completed}]
      toolCalls:
        - {name: deploy, status: waiting, result: "...The deploy has started...."}
        - {name: look, status: ok}
      messages:
        - {role: user}
        - {role: assistant, text: "It is live.", delivered: false}
      slackPosts: []

  - name: A Slack Turn resumed after a pause has its Source, Actor, Location and Delivery
    covers: [1, 8, 10, pause]
    when:
      - slack: {actor: sam, text: "Deploy build 7."}
      - resume: {text: "Build 7 is live."}
    model:
      - calls: [{name: deploy}]
      - calls: [{name: look}]
      - say: "It is live."
    then:
      runs:
        - {source: slack, actor: sam, location: thread, delivery: true}
        - {source: slack, actor: sam, location: thread, delivery: true}
      turns: [{source: slack, actor: sam, status: completed}]
      slackPosts: [{text: "It is live.", place: thread}]

  - name: A paused Turn blocks nothing, and resumes as its own Actor once the running Turn has ended
    covers: [10, pause]
    given: {visibility: public}
    when:
      - web: {actor: pat, text: "Deploy build 7."}
      - web: {actor: pat, text: "What day is it?"}
      - web: {actor: sam, text: "Who is on call?"}
      - resume: {text: "The disk is full.", status: failed}
      - release
    model:
      - calls: [{name: deploy}]
      - say: "Friday."
      - {say: "Kim is.", hold: true}
      - calls: [{name: look}]
      - say: "The deploy failed."
    then:
      turns:
        - {actor: pat, status: completed}
        - {actor: pat, status: completed}
        - {actor: sam, status: completed}
      runs: [{source: web, actor: pat}, {source: web, actor: pat}]
      messages:
        - {text: "Deploy build 7.", turn: 1}
        - {text: "What day is it?", turn: 2}
        - {text: "Friday.", turn: 2}
        - {text: "Who is on call?", turn: 3}
        - {text: "Kim is.", turn: 3}
        - {text: "The deploy failed.", turn: 1}
      requests:
        - {}
        - {}
        - {}
        - parts:
            - {text: "Deploy build 7."}
            - {text: "What day is it?"}
            - {text: "Who is on call?"}
            - {tag: tool-outcome, attributes: 'call_id="..." status="failed"', text: "...The disk is full."}
        - {}

  - name: Cancel ends a paused Turn
    covers: [cancel, pause]
    when:
      - send: {text: "Deploy build 7."}
      - cancel
    model:
      - calls: [{name: deploy}]
    then:
      turns: [{status: cancelled}]
      toolCalls: [{name: deploy, status: waiting}]

  - name: An input that arrives during a Run steers it, and keeps its own Source
    covers: [11, steering]
    when:
      - send: {text: "Is the build green?"}
      - send: {text: "I mean build 7."}
      - release
    model:
      - {calls: [{name: look}], hold: true}
      - say: "Build 7 is."
    then:
      turns: [{source: entry, actor: entry, status: completed}]
      messages:
        - {text: "Is the build green?", source: entry, turn: 1, replied: true}
        - {text: "I mean build 7.", source: entry, turn: 1, replied: true}
        - {text: "Build 7 is.", turn: 1}
      requests:
        - parts: [{text: "Is the build green?"}]
        - parts: [{text: "Is the build green?"}, {tag: current-instruction, text: "I mean build 7."}]
      steps: [user_input, model_response, tool_result, user_input, model_response]
