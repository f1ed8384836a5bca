# Whatever the model asks for and whatever a tool does, each call gets a result and the history stays sound.
scenarios:
  - name: A tool's error, bad arguments and an unknown name go back to the model as results
    covers: [tools]
    when:
      - send: {text: "Do it all."}
    model:
      - calls:
          - {name: double, arguments: {number: 21}}
          - {name: ship}
          - {name: double, arguments: {number: many}}
          - {name: triple, arguments: {number: 1}}
      - calls:
          - {name: double, arguments: '{"number": '}
          - {name: double, arguments: "[21]"}
          - {name: "no such tool!"}
      - calls:
          - {name: double, arguments: {number: 1}, id: same}
          - {name: double, arguments: {number: 2}, id: same}
      - calls:
          - {name: double, arguments: {number: 3}, id: same}
      - say: "Some of it worked."
    then:
      turns: [{status: completed}]
      toolCalls:
        - {name: double, arguments: {number: 21}, status: ok, result: "42"}
        - {name: ship, status: error, result: "...the disk is full..."}
        - {name: double, status: error, result: "...number...integer..."}
        - {name: triple, status: error, result: "...no tool named triple..."}
        - {name: double, status: error, result: "...JSON..."}
        - {name: double, status: error, result: "...JSON object..."}
        - {status: error}
        - {status: ok, result: "2"}
        - {status: ok, result: "4"}
        - {status: ok, result: "6"}
      messages: [{role: user}, {role: assistant, text: "Some of it worked."}]

  - name: Cancel stops a running tool, and its call gets a result
    covers: [cancel, tools]
    when:
      - send: {text: "Charge the card."}
      - cancel
      - send: {text: "Did it go through?"}
    model:
      - calls: [{name: charge}]
      - say: "I cannot tell."
    then:
      turns: [{status: cancelled}, {status: completed}]
      toolCalls: [{name: charge, status: unknown}]
