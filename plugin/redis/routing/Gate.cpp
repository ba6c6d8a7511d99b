#include "Gate.h"

namespace kv::redis {

using namespace Qt::StringLiterals;

namespace {

// A long queue is let through in parts, so that the event loop keeps running.
constexpr int requestsPerTurn = 8192;

} // namespace

Gate::Gate(Context &context, Topology &topology, Router &router)
    : QObject(&context), m_context(context), m_topology(topology), m_router(router)
{
    m_timer.setSingleShot(true);
    m_timer.callOnTimeout(this, &Gate::advance);
    connect(&topology, &Topology::changed, this, &Gate::retry);
    connect(&router, &Router::pumped, this, &Gate::retry);
    connect(&context, &Context::ticked, this, &Gate::retry);
}

KV_COLD Gate::Stage &Gate::lastStage()
{
    if (m_stages.empty()) {
        m_progress.reset();
        m_timer.start(0);
    }
    return m_stages.empty() || m_stages.back().action ? m_stages.emplace_back() : m_stages.back();
}

void Gate::run(Action action, Completion completion)
{
    if (isOpen() && action())
        return;
    Stage &stage = lastStage();
    stage.action = std::move(action);
    stage.completion = completion;
    stage.since = m_context.now();
}

void Gate::retry()
{
    if (m_stages.empty())
        return;
    m_context.keepTicking();
    if (!m_timer.isActive())
        m_timer.start(0);
}

void Gate::advance()
{
    m_context.keepTicking();
    const bool isKnown = m_topology.mode() != Topology::Mode::Unknown;
    for (int budget = requestsPerTurn; isKnown && !m_stages.empty(); m_progress = m_context.now()) {
        Stage &stage = m_stages.front();
        if (--budget < 0)
            return retry();
        if (!stage.requests.isEmpty()) {
            Request request = stage.requests.pop();
            request.entry.slot = m_topology.isCluster() ? request.entry.slot : 0;
            request.entry.since = m_context.now();
            m_router.send(request.entry, request.bytes);
        } else if (!stage.action || stage.action()) {
            m_stages.pop_front();
        } else {
            break;
        }
    }
    m_context.flushAll();

    const Status problem = m_topology.problem();
    if (!isKnown && m_topology.isHopeless())
        return close(problem.error());
    const QString cause = problem.ok()
                              ? m_context.settings.seeds.first().toString() + u": no answer"_s
                              : problem.error().message;
    const auto isOverdue = [this](Tick since) {
        return m_context.isOverdue(m_context.later(since, m_progress.value_or(since)));
    };
    // Only the action at the front was stuck, if the servers are known.
    if (isKnown && !m_stages.empty() && isOverdue(m_stages.front().since)) {
        const Completion stuck = m_stages.front().completion;
        m_stages.pop_front();
        stuck.fail(m_context.timeoutError(cause));
        retry();
    } else if (!isKnown) {
        failWhile(isOverdue, m_context.timeoutError(cause));
    }
}

void Gate::failWhile(const std::function<bool(Tick)> &isDue, const Error &error)
{
    for (; !m_stages.empty(); m_stages.pop_front()) {
        Stage &stage = m_stages.front();
        while (!stage.requests.isEmpty() && isDue(stage.requests.front().since))
            stage.requests.pop().entry.completion().fail(error);
        if (!stage.requests.isEmpty() || (stage.action && !isDue(stage.since)))
            return;
        if (stage.action)
            stage.completion.fail(error);
    }
}

void Gate::close(const Error &error)
{
    failWhile([](Tick) { return true; }, error);
}

} // namespace kv::redis
