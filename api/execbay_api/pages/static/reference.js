// Starts the page at /docs.

// Swagger encodes a path's slashes, and many proxies refuse or rewrite %2F.
function withSlashes(request) {
  request.url = request.url.replace(/\/files\/[^?]*/, (path) => path.replaceAll("%2F", "/"));
  return request;
}

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#swagger-ui",
  deepLinking: true,
  showExtensions: true,
  showCommonExtensions: true,
  validatorUrl: null,
  requestInterceptor: withSlashes,
});
