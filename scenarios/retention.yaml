# When content expires, and what erasure stops. `days` ages the tree, and then runs a retention pass.
scenarios:
  - name: A private Conversation is whole on day 13, and redacted for others
    covers: [retention]
    given: {visibility: private}
    when: [{web: {text: "What changed?"}}, {days: 13}]
    model: [{say: "Two commits."}]
    then:
      conversation: {transcript: available}
      messages: [{text: "What changed?"}, {text: "Two commits."}]
      outsider: redacted

  - name: A private Conversation is gone on day 15, with its Actors, and expired beats redacted
    covers: [retention]
    given: {visibility: private}
    when: [{web: {text: "What changed?"}}, {days: 15}]
    model: [{say: "Two commits."}]
    then:
      conversation: {transcript: expired}
      turns: [{actor: none, status: completed}]
      messages: []
      steps: []
      outsider: expired

  - name: A public Conversation is whole on day 89
    covers: [retention]
    given: {visibility: public}
    when: [{web: {text: "What changed?"}}, {days: 89}]
    model: [{say: "Two commits."}]
    then:
      messages: [{text: "What changed?"}, {text: "Two commits."}]
      outsider: available

  - name: A public Conversation is gone on day 91, but for its Actors
    covers: [retention]
    given: {visibility: public}
    when: [{web: {text: "What changed?"}}, {days: 91}]
    model: [{say: "Two commits."}]
    then:
      conversation: {transcript: expired}
      turns: [{actor: pat, status: completed}]
      messages: []
      steps: []

  - name: Absent visibility counts as private, and a new input starts from an empty history
    covers: [retention]
    when: [{web: {text: "What changed?"}}, {days: 15}, {web: {text: "And now?"}}]
    model: [{say: "Two commits."}, {say: "One more."}]
    then:
      conversation: {transcript: available}
      messages: [{text: "And now?"}, {text: "One more."}]
      requests: [{}, {parts: [{text: "And now?"}], replies: []}]
      outsider: redacted

  - name: A channel that turns private takes the short period, however old its Conversation is
    covers: [retention]
    given: {places: [thread], visibility: public}
    when: [{web: {text: "What changed?"}}, {days: 30}, turn-private, {days: 0}]
    model: [{say: "Two commits."}]
    then:
      conversation: {transcript: expired}
      turns: [{actor: none}]
      messages: []

  - name: A recent child keeps an old root
    covers: [retention]
    when: [{web: {text: "Have the builds checked."}}, {days: 13}, release, {days: 13}, release]
    model:
      - calls: [{name: spawnAgent, arguments: {task: "Check the builds."}}]
      - say: "I have asked."
      - say: "All green."
    childModel:
      - {calls: [{name: look}], hold: true}
      - {say: "Green.", hold: true}
    then:
      messages: [{text: "Have the builds checked."}, {text: "I have asked."}, {text: "All green."}]
      child: {messages: [{text: "Check the builds."}, {text: "Green."}]}

  - name: A child has its root's period, and goes with it
    covers: [retention]
    given: {visibility: public}
    when: [{web: {text: "Have the builds deployed."}}, {days: 89}, {resume: {text: "It is live."}}, {days: 91}]
    model:
      - calls: [{name: spawnAgent, arguments: {task: "Deploy the builds."}}]
      - say: "I have asked."
      - say: "It waits."
      - say: "Deployed."
    childModel:
      - calls: [{name: deploy}]
      - say: "Live."
    then:
      conversation: {transcript: expired}
      child: {conversation: {transcript: expired}, turns: [{status: completed}], messages: []}

  - name: Erasure stops a Run, which writes and posts nothing more
    covers: [erasure]
    when: [{slack: {text: "What changed?"}}, erase, {slack: {text: "And now?"}}]
    model: [{say: "Two commits.", hold: true}, {say: "One more."}]
    then:
      turns: [{status: cancelled}, {status: completed}]
      messages: [{text: "And now?"}, {text: "One more."}]
      requests: [{}, {parts: [{text: "And now?"}], replies: []}]
      slackPosts: [{text: "One more."}]
