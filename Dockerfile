ARG BASE_IMAGE=node:24-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
COPY controllers controllers
COPY status-page status-page
COPY scripts/embed-status-page.js scripts/
# The packages that go are needed only by `oncrd build`, `oncrd crds` and `oncrd types`.
RUN npm run build && chmod +x dist/src/cli/main.js \
  && npm pkg delete dependencies.esbuild dependencies.fast-check dependencies.json-schema-to-typescript \
  && npm prune --omit=dev --ignore-scripts

FROM ${BASE_IMAGE}
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN ln -s /app/dist/src/cli/main.js /usr/local/bin/oncrd
# A number, because Kubernetes cannot tell whether a name means root.
USER 1000:1000
EXPOSE 8081
# A small young generation saves memory. The flag is not in NODE_OPTIONS, which a pod's `env` would replace.
ENTRYPOINT ["node", "--max-semi-space-size=4", "/usr/local/bin/oncrd", "run", "dist/controllers"]
