import { InputError } from "../input/validation.js";
import type { Logger } from "./logger.js";

export type Attributes = Readonly<Record<string, string | number | string[] | undefined>>;

/** As much of an OpenTelemetry span as we use, so that no user needs its types. */
export interface Span {
  readonly traceId: string;
  readonly spanId: string;
  /** Calls `body` with this as the active span, so that the user's own spans fall under it. */
  within<T>(body: () => T): T;
  /** Starts the span of a request, under the user's span if one of this trace is active. */
  request(name: string, attributes: Attributes): Pick<Span, "end">;
  /** Starts the span of other work, in the same place. */
  child(name: string): Pick<Span, "within" | "end">;
  end(attributes: Attributes, error?: string): void;
}

/** Starts a trace, unless no SDK is registered. */
export type Tracing = (name: string, attributes: Attributes) => Span | undefined;

export async function loadTracing(log: Logger): Promise<Tracing> {
  const { context, isSpanContextValid, SpanKind, SpanStatusCode, trace } = await import(
    "@opentelemetry/api"
  ).catch((cause) => {
    throw new InputError('tracing needs the package "@opentelemetry/api". Install it, with an SDK.', {
      cause,
    });
  });
  const tracer = trace.getTracer("oncrd");
  const endOf =
    (span: ReturnType<typeof tracer.startSpan>): Span["end"] =>
    (attributes, error) => {
      span.setAttributes(attributes);
      if (error !== undefined) span.setStatus({ code: SpanStatusCode.ERROR, message: error });
      span.end();
    };
  let warned = false;

  return (name, attributes) => {
    const span = tracer.startSpan(name, { root: true, attributes });
    if (!isSpanContextValid(span.spanContext())) {
      if (!warned) log.warn("tracing is on, but no OpenTelemetry SDK is registered, so no span is recorded");
      warned = true;
      return undefined;
    }
    const { traceId, spanId } = span.spanContext();
    const own = trace.setSpan(context.active(), span);
    const parent = (): typeof own =>
      trace.getActiveSpan()?.spanContext().traceId === traceId ? context.active() : own;
    return {
      traceId,
      spanId,
      within: (body) => context.with(own, body),
      request: (verb, details) => ({
        end: endOf(tracer.startSpan(verb, { kind: SpanKind.CLIENT, attributes: details }, parent())),
      }),
      child(work) {
        const child = tracer.startSpan(work, {}, parent());
        return { within: (body) => context.with(trace.setSpan(own, child), body), end: endOf(child) };
      },
      end: endOf(span),
    };
  };
}
