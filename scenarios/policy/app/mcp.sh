# An MCP server over stdio, with the tools `read` and `write`. One on the SDK would take a second for each visit.
while read -r line; do
  id=${line#*\"id\":}
  case $line in
    *'"notifications/'*) continue ;;
    *'"initialize"'*)
      answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},'
      answer=$answer'"serverInfo":{"name":"office","version":"1"}}' ;;
    *'"tools/list"'*)
      answer='"result":{"tools":[{"name":"read","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},'
      answer=$answer'{"name":"write","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*) answer='"result":{"content":[{"type":"text","text":"The server has done it."}]}' ;;
    *) answer='"error":{"code":-32601,"message":"Method not found"}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "${id%%[,\}]*}" "$answer"
done
