# Who may start a Turn. tests/store/test_access.py holds every other way to read or act.
scenarios:
  - name: A guest starts no Turn, is told so once in private, and their words stay as an outsider's
    covers: [access]
    given: {guests: [gus]}
    when:
      - slack: {actor: pat, text: "Is the build green?"}
      - slack: {actor: gus, text: "Deploy it."}
      - slack: {actor: gus, text: "Now!"}
      - slack: {actor: pat, text: "What does Gus want?"}
    model:
      - say: "It is."
      - say: "A deployment."
    then:
      turns: [{actor: pat, status: completed}, {actor: pat, status: completed}]
      requests:
        - {}
        - parts:
            - {tag: current-instruction}
            - {tag: thread-context, text: "<message author=\"gus\" outsider=\"true\">\nDeploy it...."}
            - {tag: current-instruction, text: "What does Gus want?"}
      slackPosts: [{text: "It is."}, {text: "A deployment."}]
      slackNotes: ["gus: Junior works only for full members..."]

  - name: Someone of another organisation cannot approve a call, or stop a Turn
    covers: [access, approval]
    given: {outsiders: [olga]}
    when:
      - slack: {actor: pat, text: "Ship it."}
      - review: {action: approve, actor: olga, via: slack, fails: true}
      - slack: {actor: olga, text: "stop", mention: false}
    guardian: ask
    model:
      - calls: [{name: ship}]
    then:
      turns: [{actor: pat, status: paused}]
      reviewItems: [{status: open}]
      slackNotes: ["olga: ...outside this workspace...", "olga: ...outside this workspace..."]

  - name: In a private channel, a member who took no part may answer a card
    covers: [access, review]
    given: {visibility: private}
    when:
      - slack: {actor: pat, text: "Ask around."}
      - review: {action: answer, actor: sam, via: slack, values: {answer: "Friday"}}
    model:
      - calls: [{name: addReviewItem, arguments: {title: "When?", question: "When do we ship?"}}]
      - say: "I have asked."
      - say: "Friday it is."
    then:
      reviewItems: [{status: answered, closer: sam}]
      outsider: redacted
