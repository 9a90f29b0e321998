# The HTTP routes, for the OpenAPI file. They are kept out of the proto so that it imports nothing that protoc lacks.
type: google.api.Service
config_version: 3
http:
  rules:
    - {selector: usher.v1.RecommenderService.Predict, post: /v1/predict, body: "*"}
    - {selector: usher.v1.RecommenderService.Recommend, post: /v1/recommend, body: "*"}
    - {selector: usher.v1.RecommenderService.SimilarItems, post: /v1/similar-items, body: "*"}
    - {selector: usher.v1.RecommenderService.MeasureError, post: /v1/measure-error, body: "*"}
    - {selector: usher.v1.RecommenderService.ListIds, post: /v1/list-ids, body: "*"}
    - {selector: usher.v1.RecommenderService.GetSnapshot, get: /v1/snapshot}
