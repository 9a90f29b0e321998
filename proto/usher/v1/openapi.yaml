openapiOptions:
  file:
    - file: usher/v1/recommender.proto
      option:
        info:
          title: Usher
          version: v1
        securityDefinitions:
          security:
            bearer:
              type: TYPE_API_KEY
              in: IN_HEADER
              name: Authorization
              description: '"Bearer " and a token, if the server has a token file.'
        security:
          - securityRequirement:
              bearer: {}
