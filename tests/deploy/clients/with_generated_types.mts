// Calls the service at argv[2], with the key argv[3], and prints each result's probability.
import createClient from "openapi-fetch";
import type { components, paths } from "./logitserve.js";

declare const process: { argv: string[] };

const client = createClient<paths, "application/json">({
  baseUrl: process.argv[2],
  headers: { authorization: `Bearer ${process.argv[3]}` },
});
const features = { heart_rate: 88, pain: "depressed" } as const;
const single = (await client.POST("/predict_proba", { body: { features } })).data!;
const batch = (await client.POST("/predict_proba", { body: { instances: [features] } })).data!;
const explained = (await client.POST("/explain", { body: { features, threshold: 0.3 } })).data!;
const stored = (await client.POST("/cases", { body: { id: "typescript", features } })).data!;

console.log(
  JSON.stringify({
    single: "probabilities" in single && single.probabilities.survived,
    batch: "predictions" in batch && batch.predictions[0].probabilities.survived,
    explain: "contributions" in explained && explained.probabilities.survived,
    case: "probabilities" in stored && stored.probabilities.survived,
  }),
);

// Compiled, but never called.
export function checkRequestTypes() {
  client.POST("/predict", { body: { features: { heart_rate: 88, pain: 2 } } });
  client.POST("/predict", { body: { model: "admission", features: [660, 3.67, 2] } });
  // @ts-expect-error: not a level
  client.POST("/predict", { body: { features: { pain: "bogus" } } });
  // @ts-expect-error: not a level, under an alias
  client.POST("/predict", { body: { instances: [{ pain_level: "bogus" }] } });
  // @ts-expect-error: not a field
  ({ pulse: 88, plse: 88 }) satisfies components["schemas"]["horse-colic-record"];
  // @ts-expect-error: a field of another model
  client.POST("/predict", { body: { model: "admission", features: { pulse: 88 } } });
}
