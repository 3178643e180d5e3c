// The API's reference, signed in with the page's key.

import { currentKey } from "./shell/session.js";

const reference = window.SwaggerUIBundle({
  url: "/openapi.json",
  dom_id: "#docs",
  // Its default is to show the document to another host.
  validatorUrl: null,
  onComplete: () => currentKey() && reference.preauthorizeApiKey("key", currentKey()),
});
