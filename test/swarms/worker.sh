# worker.mjs for an image that has only busybox. It asks for its assignment with wget.
read_from() {
  version=$(sed 's/.*"version":\([0-9]*\).*/\1/' "$1")
  items=$(sed 's/.*"items":\[\([^]]*\)\].*/\1/; s/"//g' "$1")
}
work() {
  for _ in 1 2 3; do
    echo "$MUSTER_INDEX#$MUSTER_ATTEMPT $version $items" >>"$LOG"
    sleep 0.1
  done
}
ask() {
  wget -q --header "Authorization: Bearer $MUSTER_MEMBER_TOKEN" "$@" 2>/dev/null
}

trap 'work; exit 0' TERM
echo $$ >/pid
read_from "$MUSTER_ASSIGNMENT"
while true; do
  work
  [ -n "$MUSTER_MEMBER_TOKEN" ] && ask -O /next "$MUSTER_SERVER_URL/v1/assignment" || continue
  grep -q "\"version\":$answered," /next && continue
  work
  read_from /next
  ask -O /dev/null --header "Content-Type: application/json" --post-data "{\"version\":$version}" \
    "$MUSTER_SERVER_URL/v1/assignment/acknowledge" && answered=$version
done
