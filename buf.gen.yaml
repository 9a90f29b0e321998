version: v2
plugins:
  - local: [go, tool, -modfile=tools/go.mod, protoc-gen-go]
    out: api
    opt: paths=source_relative
  - local: [go, tool, -modfile=tools/go.mod, protoc-gen-go-grpc]
    out: api
    opt: [paths=source_relative, require_unimplemented_servers=false]
  - local: [go, tool, -modfile=tools/go.mod, protoc-gen-openapiv2]
    out: api
    opt:
      - grpc_api_configuration=proto/usher/v1/http.yaml
      - openapi_configuration=proto/usher/v1/openapi.yaml
      - json_names_for_fields=false
      - openapi_naming_strategy=simple
