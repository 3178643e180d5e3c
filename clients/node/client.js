// The gateway's methods as promises, read from protos/ as the program starts.

import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const MESSAGE_BYTES = 32 * 2 ** 20;

const definition = loadSync("skycaption/gateway/v1/gateway.proto", {
  includeDirs: [fileURLToPath(new URL("../../protos", import.meta.url))],
  enums: String,
  longs: String,
  defaults: true,
});
const { GatewayService } = grpc.loadPackageDefinition(definition).skycaption.gateway.v1;

/**
 * Connects to HOST:PORT. `call("Search", {text: "boats"})` resolves to the response, or rejects with gRPC's error and
 * the server's `reason`. For TLS, pass `credentials: grpc.credentials.createSsl()`.
 */
export function connect(address, { token, credentials = grpc.credentials.createInsecure(), seconds = 120 } = {}) {
  const stub = new GatewayService(address, credentials, {
    "grpc.max_receive_message_length": MESSAGE_BYTES,
    // Otherwise even a call to this machine would go through https_proxy, token and all.
    "grpc.enable_http_proxy": 0,
  });
  const headers = new grpc.Metadata();
  if (token) headers.set("authorization", `Bearer ${token}`);

  async function call(method, request) {
    try {
      return await promisify(stub[method]).call(stub, request, headers, { deadline: Date.now() + seconds * 1000 });
    } catch (error) {
      error.reason = error.metadata?.get("skycaption-reason")[0];
      throw error;
    }
  }

  return { call, close: () => stub.close() };
}
