# Who may use which tool and plugin, and where. The rules are in app/policy.yaml.
settings: {OFFICE_URL: $OUTSIDE_URL, OFFICE_TOKEN: fake-office-6d2a9c}
scenarios:
  - name: A tool or a plugin is kept to its people, and the asker is told the rule
    covers: [policy, audit]
    through: all
    when:
      - send: {text: "Read the books."}
    model:
      - calls: [{name: ledger}]
      - calls: [{name: httpRequest, arguments: {plugin: payroll, url: /salaries}}]
      - calls:
          - {name: callMcpTool, arguments: {plugin: payroll, tool: read}}
          - {name: roster}
          - {name: httpRequest, arguments: {plugin: billing, url: /invoices}}
          - {name: callMcpTool, arguments: {plugin: billing, tool: read}}
      - calls: [{name: searchMcpTools, arguments: {plugin: " PayRoll"}}]
      - say: "I could read some."
    outside: [{request: GET /invoices, reply: "Three invoices."}]
    then:
      runs: [{source: entry, actor: entry}]
      toolCalls:
        - {status: error, result: "The policy denied this call...tools.ledger.people keeps ledger to finance."}
        - &payroll {status: error, result: "The policy denied this call...plugins.payroll.people..."}
        - *payroll
        - {result: "Kim is on call."}
        - {result: "...Three invoices..."}
        - &served {status: ok, result: "...The server has done it..."}
        - *payroll
      notices:
        - "The policy has refused a call. The rule tools.ledger.people keeps ledger to finance."
        - "The policy has refused a call. The rule plugins.payroll.people keeps payroll to finance."
      audit:
        policy.refused:
          - {actor: asker, tool: ledger, plugin: none, verdict: deny, detail: "...tools.ledger.people..."}
          - {actor: asker, tool: httpRequest, plugin: payroll}
          - {actor: asker, tool: callMcpTool, plugin: payroll}
          - {actor: asker, tool: searchMcpTools, plugin: payroll}
        outside.write: []

  - name: A tool or a plugin that is kept to channels is refused anywhere else
    covers: [policy]
    through: all
    when:
      - send: {text: "How is the shop?"}
    model:
      - calls: [{name: till}]
      - calls:
          - &orders {name: httpRequest, arguments: {plugin: shop, url: /orders}}
          - &stock {name: callMcpTool, arguments: {plugin: shop, tool: read}}
      - say: "I cannot tell here."
    then:
      runs: []
      toolCalls: [{status: error}, {status: error}, {status: error}]
      notices:
        - "...The rule tools.till.channels keeps till to the channel C0007 or C0042."
        - "...The rule plugins.shop.channels keeps shop to the channel C0007 or C0042."

  - name: A tool or a plugin that is kept to channels works in them
    covers: [policy]
    through: all
    given: {channel: {id: C0007}}
    when:
      - send: {text: "How is the shop?"}
    model:
      - calls: [{name: till}, *orders, *stock]
      - say: "Busy."
    outside: [{request: GET /orders, reply: "Nine orders."}]
    then:
      toolCalls: [{result: "It holds $40."}, {result: "...Nine orders..."}, *served]
      notices: []

  - name: Allow needs no Guardian, deny runs nothing, ask needs the asker, and each write is in the audit log
    covers: [policy, approval, audit]
    through: all
    given: {channel: {id: C0007}}
    guardian: deny
    when:
      - send: {text: "Tidy up."}
      - review: {action: approve, actor: sam, fails: true}
      - review: {action: approve, actor: asker}
    model:
      - calls: [{name: tag}]
      - calls: [{name: httpRequest, arguments: {plugin: shop, url: /orders, method: POST}}]
      - calls: [{name: callMcpTool, arguments: {plugin: shop, tool: write}}]
      - calls: [{name: wipe}]
      - calls: [{name: httpRequest, arguments: {plugin: archive, url: /2019, method: DELETE}}]
      - calls: [{name: callMcpTool, arguments: {plugin: archive, tool: write}}]
      - calls: [{name: callMcpTool, arguments: {plugin: archive, tool: read}}]
      - calls: [{name: peek}]
      - say: "Done, in part."
    outside: [{request: POST /orders}]
    then:
      turns: [{source: entry, status: completed}]
      runs: [{source: entry}, {source: entry}]
      guardianRequests: []
      toolCalls:
        - {result: "Tagged."}
        - {status: ok}
        - *served
        - {status: error}
        - {status: error}
        - {status: error}
        - *served
        - {status: waiting}
      notices: ["...The rule tools.wipe.verdict is deny.", "...The rule plugins.archive.writes is deny."]
      reviewItems: [{question: "...The rule tools.peek.verdict is ask.", status: answered, closer: asker}]
      audit:
        outside.write:
          - {actor: asker, tool: tag, plugin: none, host: none, verdict: allow}
          - {actor: asker, tool: httpRequest, plugin: shop, host: "127.0.0.1:...", verdict: allow}
          - {actor: asker, tool: callMcpTool, plugin: shop, verdict: allow}
          - {actor: asker, tool: wipe, verdict: deny}
          - {actor: asker, tool: httpRequest, plugin: archive, host: "127.0.0.1:...", verdict: deny}
          - {actor: asker, tool: callMcpTool, plugin: archive, verdict: deny}

  - name: The refused and the allowed are offered the same tools, so one cached prefix serves both
    covers: [policy]
    given: {visibility: public}
    when:
      - send: {text: "Read the ledger."}
      - web: {actor: fay, text: "Read it for me, then."}
    model: [calls: [{name: ledger}], say: "I may not.", calls: [{name: ledger}], say: "It balances."]
    then:
      toolCalls: [{status: error}, {result: "It balances."}]
      requests: [{}, {extendsPrevious: true}, {extendsPrevious: true}, {extendsPrevious: true}]

  - name: A Slack user group takes in its members, on the web and in their tasks too
    covers: [policy]
    through: [api, dashboard, slack, scheduled-task, event-task, watch, child]
    given: {visibility: public, userGroups: {S0FINANCE: [kim]}}
    when:
      - send: {actor: kim, text: "Read the ledger."}
    model: [calls: [{name: ledger}], say: "It balances."]
    then:
      toolCalls: [{result: "It balances."}]

  - name: A Slack user group takes in nobody else
    covers: [policy]
    through: [api, slack]
    given: {userGroups: {S0FINANCE: [sam]}}
    when:
      - send: {actor: kim, text: "Read the ledger."}
    model: [calls: [{name: ledger}], say: "I may not."]
    then:
      toolCalls: [{status: error}]

  - name: A child has the rights of whoever its parent works for
    covers: [policy, audit]
    through: [terminal, event-task, watch, dispatch]
    when:
      - send: {text: "Have the books read."}
    model:
      - calls: [{name: spawnAgent, arguments: {task: "Read the books."}}]
      - say: "I have asked."
      - say: "It could read some."
    childModel:
      - calls: [{name: roster}, {name: ledger}]
      - say: "I could read some."
    then:
      child: {requests: [{}, {results: ["Kim is on call.", "...tools.ledger.people..."]}]}
      notices: ["...tools.ledger.people..."]
      audit: {policy.refused: [{actor: asker, tool: ledger}]}

  - name: A Turn that the Watches of two people woke may use only what both may
    covers: [policy]
    given: {visibility: public, eventsVia: events-api}
    when:
      - watch: {actor: fay, instructions: "Read the ledger."}
      - watch: {actor: pat, instructions: "Say who is on call."}
      - event: {text: "The books are closed"}
    model: [calls: [{name: ledger}, {name: roster}, {name: tag}], say: "I could only tag it."]
    then:
      toolCalls: [{status: error}, {status: error}, {result: "Tagged."}]

  - name: A guest or someone of another organisation is turned away where the policy does not name the channel
    covers: [policy, access]
    given: {channel: {id: C0007}, guests: [gus], outsiders: [olga]}
    when:
      - slack: {actor: pat, text: "Hello."}
      - slack: {actor: gus, text: "Count the till."}
      - slack: {actor: olga, text: "Count the till."}
    model: [say: "Hello, Pat."]
    then:
      turns: [{actor: pat}]
      slackNotes: ["gus: ...The rule outsiders.channels does not name...", "olga: ...The rule outsiders.channels..."]

  - name: In a named channel a guest may ask, and use only what names that channel
    covers: [policy, access]
    through: [slack, child]
    given: {channel: {id: C0042}, guests: [gus]}
    when:
      - send: {actor: gus, text: "How is the shop?"}
    model:
      - calls: [{name: till}, *orders, *stock]
      - calls: [{name: httpRequest, arguments: {plugin: archive, url: /2019}}]
      - calls: [{name: searchMemories, arguments: {query: salaries}}]
      - say: "Busy."
    outside: [{request: GET /orders}]
    then:
      turns: [{actor: gus, status: completed}]
      toolCalls: [{result: "It holds $40."}, {status: ok}, *served, {status: error}, {status: error}]
      notices:
        - "...An outsider may use archive only in a channel that the rule plugins.archive.channels names."
        - "...An outsider may use searchMemories only in a channel that the rule tools.searchMemories.channels names."

  - name: An outsider never approves, so their call of a tool that is not open to them goes to an admin
    covers: [policy, access, approval]
    through: [slack, child]
    given: {channel: {id: C0042}, outsiders: [olga]}
    when:
      - send: {actor: olga, text: "Tag the build."}
      - review: {action: approve, actor: olga, fails: true}
      - review: {action: approve, actor: pat, fails: true}
      - review: {action: approve, actor: the-admin}
    model: [calls: [{name: tag}], say: "Tagged."]
    then:
      runs: [{source: entry, actor: olga}]
      turns: [{actor: olga, status: completed}]
      reviewItems: [{question: "...An outsider has asked for this...", closer: the-admin}]

  - name: A guest in the approvers' user group does not approve
    covers: [policy, access, approval]
    given: {channel: {id: C0042}, guests: [gus], userGroups: {S0FINANCE: [gus]}}
    when:
      - slack: {actor: pat, text: "Pay the invoice."}
      - review: {action: approve, actor: gus, fails: true}
    model: [calls: [{name: pay}]]
    then:
      runs: []
      reviewItems: [{status: open}]
      directMessages: [{to: fay}]
