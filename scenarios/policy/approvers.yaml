# Calls that need someone other than the asker. The rules are in app/policy.yaml.
settings: {OFFICE_URL: $OUTSIDE_URL, OFFICE_TOKEN: fake-office-6d2a9c}
scenarios:
  - name: An approver is told, and the call runs once they approve, as the asker's
    covers: [policy, approval, audit]
    through: all
    when:
      - send: {text: "Pay the invoice."}
      - review: {action: approve, actor: sam, via: web, fails: true}
      - review: {action: approve, actor: the-admin, fails: true}
      - review: {action: approve, actor: fay}
    model: [calls: [{name: pay}], say: "Paid."]
    then:
      runs: [{source: entry, actor: entry}]
      turns: [{source: entry, actor: entry, status: completed}]
      guardianRequests: []
      reviewItems: [{question: "...The rule tools.pay.approvers has finance approve it.", closer: fay}]
      directMessages: [{to: fay, text: "...pay..."}]
      audit:
        approval.requested: [{actor: asker, tool: pay, detail: "approvers: finance"}]
        approval.granted: [{actor: fay, person: asker, tool: pay}]
        outside.write: [{actor: asker, tool: pay, verdict: ask}, {actor: asker, tool: pay, verdict: approved}]

  - name: An asker who is among the approvers cannot approve, and another can
    covers: [policy, approval]
    through: all
    when:
      - send: {text: "Publish the post."}
      - review: {action: approve, actor: asker, fails: true}
      - review: {action: approve, actor: lee}
    model: [calls: [{name: publish}], say: "Published."]
    then:
      runs: [{source: entry}]
      reviewItems: [{status: answered, closer: lee}]

  - name: A plugin's writes need its approvers and its reads do not, and an admin can refuse
    covers: [policy, approval, audit]
    through: all
    when:
      - send: {text: "Move the money."}
      - review: {action: refuse, actor: sam, via: web, fails: true}
      - review: {action: refuse, actor: the-admin, via: web}
      - review: {action: approve, actor: fay}
    model:
      - calls:
          - {name: httpRequest, arguments: {plugin: bank, url: /balance}}
          - {name: httpRequest, arguments: {plugin: bank, url: /transfers, method: POST}}
      - calls: [{name: callMcpTool, arguments: {plugin: bank, tool: write}}]
      - say: "It is moved."
    outside: [{request: GET /balance}]
    then:
      turns: [{status: completed}]
      toolCalls: [{status: ok}, {status: waiting}, {status: waiting}]
      requests:
        - {}
        - {}
        - parts:
            - {}
            - {tag: tool-outcome, attributes: '...status="refused"'}
            - {tag: tool-outcome, attributes: '...status="completed"', text: "...The server has done it..."}
      audit:
        approval.refused: [{actor: the-admin, person: asker, tool: httpRequest}]
        outside.write:
          - {tool: httpRequest, plugin: bank, verdict: ask}
          - {tool: callMcpTool, plugin: bank, verdict: ask}
          - {tool: callMcpTool, plugin: bank, verdict: approved}

  - name: Each member of a Slack user group is told and may approve, but for the asker
    covers: [policy, approval]
    given: {userGroups: {S0FINANCE: [kim, pat]}}
    when:
      - slack: {actor: pat, text: "Pay the invoice."}
      - review: {action: approve, actor: pat, fails: true}
      - review: {action: approve, actor: kim}
    model: [calls: [{name: pay}], say: "Paid."]
    then:
      runs: [{source: slack, actor: pat}]
      directMessages: [{to: fay}, {to: kim}]

  - name: A call that only its asker could approve is refused at once, and waits for nobody
    covers: [policy, approval]
    through: [api, slack, scheduled-task, watch]
    when:
      - send: {actor: fay, text: "Pay the invoice."}
    model: [calls: [{name: pay}], say: "I cannot."]
    then:
      reviewItems: []
      notices: ["...The rule tools.pay.approvers has finance approve it. Nobody can..."]

  - name: A Watch's maker decides on its call, and an admin can only refuse
    covers: [approval, audit]
    through: [watch]
    guardian: ask
    when:
      - send: {actor: sam, text: "Save the draft."}
      - review: {action: approve, actor: the-admin, fails: true}
      - review: {action: refuse, actor: the-admin}
      - review: {action: approve, actor: sam}
    model: [calls: [{name: save}], calls: [{name: save}], say: "Saved."]
    then:
      runs: [{source: resource_event, actor: none}]
      reviewItems: [{taker: sam, closer: the-admin}, {taker: sam, closer: sam}]
      audit: {outside.write: [{verdict: ask}, {verdict: ask}, {actor: sam, verdict: approved}]}
