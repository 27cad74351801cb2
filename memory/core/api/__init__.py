"""The base of the HTTP API: views, serializers, the JSON parser, errors and the schema."""
