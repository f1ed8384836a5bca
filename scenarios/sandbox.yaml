# Each Conversation has a workspace, which lasts until it is purged.
scenarios:
  - name: A workspace lasts from one Turn to the next, and a file from it is a Message
    covers: [tools]
    when:
      - send: {text: "Note the answer."}
      - send: {text: "Send it to me."}
    model:
      - calls: [{name: writeFile, arguments: {path: answer.txt, text: "42"}}]
      - say: "Noted."
      - calls: [{name: sendFile, arguments: {path: answer.txt}}]
      - say: "There it is."
    then:
      turns: [{status: completed}, {status: completed}]
      toolCalls: [{name: writeFile, status: ok}, {name: sendFile, status: ok}]
      messages: [{role: user}, {text: "Noted."}, {role: user}, {text: "File: answer.txt"}, {text: "There it is."}]

  - name: Erasure empties the workspace
    covers: [tools]
    when: [{web: {text: "Note the answer."}}, erase, {web: {text: "What was it?"}}]
    model:
      - calls: [{name: bash, arguments: {command: "echo 42 > answer.txt"}}]
      - say: "Noted."
      - calls: [{name: readFile, arguments: {path: answer.txt}}]
      - say: "It is gone."
    then:
      toolCalls: [{name: readFile, status: error, result: "...no file /workspace/answer.txt..."}]

  - name: Code is searched, and edited in several places at once
    covers: [tools]
    when:
      - send: {text: "Rename the total."}
    model:
      - calls:
          - {name: writeFile, arguments: {path: shop/cart.py, text: "total = 1\nprint(total)\n"}}
          - {name: editFile, arguments: {path: shop/cart.py, edits: [{old: total, new: cents, all: true}, {old: "1", new: "100"}]}}
          - {name: searchFiles, arguments: {pattern: "cents =", glob: "*.py"}}
      - say: "Renamed."
    then:
      turns: [{status: completed}]
      toolCalls: [{name: writeFile}, {name: editFile, status: ok}, {name: searchFiles, result: "shop/cart.py:1:cents = 100"}]
