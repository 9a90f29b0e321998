#!/usr/bin/env bash
# Keeps a small store of today's format, with its answers, for compatibility_test.go: keep.sh NAME
# Run it when the format gains something. A store that a release could have written is never remade.
set -euo pipefail
cd "$(dirname "$0")"
mkdir "$1"
store=$PWD/$1/store answers=$PWD/$1/answers.txtar work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work" ../../../../cmd/usher
cd "$work"

./usher generate --output . --users 60 --items 40 --ratings 900
./usher generate --output more --users 70 --items 40 --ratings 200 --seed 2
cut -d, -f1,2,4 more/ratings.csv >events.csv
awk 'NR == 1 { print $0 ",available,group"; next } { print $0 "," (NR % 9 ? "yes" : "no") ",g" NR % 35 }' items.csv >shop.csv
train=(./usher train --store "$store" --ratings ratings.csv --events events.csv --items shop.csv --group-column group)
"${train[@]}" --models baseline
"${train[@]}" --models baseline --seed 2 --force
./usher snapshot rollback --store "$store"
./usher snapshot prune --store "$store" --keep 1
"${train[@]}" --channel canary --set deepcf.widths=8,4,4 --set bayes.rank=4 --set hrs2.neighbours=5 --set ease.weights=8
./usher snapshot promote canary --store "$store"
echo 'new,The New One,Comedy,yes,' >>shop.csv
./usher snapshot refresh --store "$store" --items shop.csv --group-column group
./usher snapshot prune --store "$store" --keep 1

ask() { echo "-- $* --" && ./usher "$@" --store "$store"; }
{
  ask snapshot list
  ask snapshot list --history
  ask snapshot verify
  for model in baseline svd cfp hrs1 hrs2 deepcf bayes blend; do
    ask predict --model $model --user u3 --item i1 --item i2 --item i30
    ask predict --model $model --user u4 --rated i5=1 --item i1
  done
  for model in popular trending puresvd ials ease ranker; do
    ask recommend --model $model --user u3 -n 3
    ask recommend --model $model --rated i5=5 --viewed i6 --user stranger -n 2
  done
  ask predict --user u3 --item new --item unknown
  ask recommend --user u65 --any-tags genre:Action --reasons -n 2
  ask recommend --user stranger -n 2
  ask similar --item i1 -n 3
  ask similar --item new -n 2
} >"$answers"
