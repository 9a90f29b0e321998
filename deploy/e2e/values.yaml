# The chart's defaults, but small enough for a node with two cores.
image: {repository: localhost/usher, tag: e2e, pullPolicy: Never}
envFrom: [secretRef: {name: bucket}]
server:
  largestSnapshot: 16Mi
  resources: {requests: {cpu: 100m}}
training:
  ratings: ["s3://shop/ratings.csv"]
  items: s3://shop/items.csv
  resources: {requests: {cpu: 100m}, limits: {memory: 512Mi}}
batch:
  resources: {requests: {cpu: 100m}}
