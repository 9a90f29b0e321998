#!/bin/sh
# Calls each route of the server that `usher demo` starts, or of another on the same data:
#
#     examples/curl/example.sh [http://127.0.0.1:8981]
#
# It sends the token in USHER_TOKEN, if there is one.
set -eu
url=${1:-http://127.0.0.1:8981}

call() {
  route=$1
  shift
  # The header goes through standard input, where other users of the machine cannot see it.
  echo "${USHER_TOKEN:+Authorization: Bearer $USHER_TOKEN}" |
    curl --silent --show-error --fail-with-body --header @- "$url/v1/$route" "$@"
}

# A home page.
call recommend --json '{"user_id": "u1", "count": 3, "include_reasons": true}'

# A category page, for a visitor who has rated one item and looked at another.
call recommend --json '{
  "recent_ratings": [{"item_id": "i1", "rating": 5}, {"item_id": "i2"}],
  "filter": {"all_tags": ["genre:Comedy"]},
  "count": 3
}'

# Search results, in the order that this user would like them.
call recommend --json '{"user_id": "u1", "include_seen": true, "filter": {"only": {"item_ids": ["i7", "i8", "i9"]}}}'

# More like this.
call similar-items --json '{"item_ids": ["i1"], "count": 3}'

# Stars to show beside two items.
call predict --json '{"user_id": "u1", "item_ids": ["i1", "i2"]}'

# A rating that a user has just given, for the live error metrics.
call measure-error --json '{"ratings": [{"user_id": "u1", "item_id": "i3", "rating": 4}]}'

call list-ids --json '{"kind": "ID_KIND_USER", "count": 3}'
call snapshot
