import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

export default defineConfig([
  globalIgnores([".venv/", "build/", "service/logitserve/web/*.js"]),
  {
    files: ["service/logitserve/web/ward/*.js"],
    extends: [js.configs.recommended],
    languageOptions: { globals: globals.browser },
  },
]);
