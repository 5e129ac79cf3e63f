ARG BASE_IMAGE=node:24-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
COPY vendor vendor
RUN npm ci --ignore-scripts
COPY . .
# The script runs `oncrd build`, so the image and the chart's values come from the same flags.
RUN npm run build

FROM ${BASE_IMAGE}
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/build/operator.mjs /app/build/operator.mjs.map ./
RUN ln -s /app/operator.mjs /usr/local/bin/oncrd
# A number, because Kubernetes cannot tell whether a name means root.
USER 1000:1000
EXPOSE 8081
# A small young generation saves memory. The flag is not in NODE_OPTIONS, which a pod's `env` would replace.
ENTRYPOINT ["node", "--max-semi-space-size=4", "/usr/local/bin/oncrd", "run"]
