#!/usr/bin/env bash
# demo.sh PROGRAMS [URL]: the reference story on a file and a throwaway cluster, or on URL.
set -euo pipefail
programs=$1

if (($# > 1)); then
    prefix="{kvbridge-demo-$(date +%s)-$RANDOM}:"
    echo "== The story on your store, under the prefix $prefix"
    exec "$programs/kvmarket" --store "$2" --key-prefix "$prefix" demo
fi

folder=$(mktemp -d)
servers=()
ports=()
clean_up() {
    ((${#servers[@]} == 0)) || kill "${servers[@]}" 2>/dev/null || true
    wait
    rm -rf "$folder"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

# A server that finds its port taken ends, and another port is tried.
start_node() {
    local port pid attempt
    for attempt in {1..20}; do
        port=$((12000 + RANDOM % 10000))
        redis-server --bind 127.0.0.1 --port $port --cluster-enabled yes --save '' --dir "$folder" \
            --cluster-config-file "nodes-$port.conf" >"$folder/log" &
        pid=$!
        servers+=($pid)
        until grep -qs 'Ready to accept' "$folder/log" || ! kill -0 $pid 2>/dev/null; do sleep 0.05; done
        if kill -0 $pid 2>/dev/null; then
            ports+=($port)
            rm "$folder/log"
            return
        fi
        unset 'servers[-1]'
    done
    cat "$folder/log" >&2
    return 1
}

echo "== The story on a local file"
"$programs/kvmarket" --store "sqlite:$folder/market.db" demo

for _ in 1 2 3; do start_node; done
redis-cli --cluster create "${ports[@]/#/127.0.0.1:}" --cluster-yes >/dev/null
for port in "${ports[@]}"; do
    until [[ $(redis-cli -p "$port" cluster info) == *cluster_state:ok* ]]; do sleep 0.05; done
done
url=redis://127.0.0.1:${ports[0]}

printf '\n== The same program on a cluster of three, at %s\n' "$url"
"$programs/kvmarket" --store "$url" demo
printf '\n== 100,000 keys without a hash tag\n'
"$programs/kvbulk" "$url"
