#include "WatchCommit.h"

#include "link/Answer.h"

#include <KvBridge/Numbers.h>
#include <KvBridge/WhenAll.h>

namespace kv::redis {

using namespace Qt::StringLiterals;

namespace {

// WATCH also aborts for changes that no condition cares about, so a few more tries are cheaper
// than running the body again.
constexpr int mostTries = 8;

} // namespace

WatchCommitter::WatchCommitter(Context &context, Topology &topology, Router &router)
    : QObject(&context), m_context(context), m_topology(topology), m_router(router)
{
    connect(&context, &Context::healthCheckDue, this, [this] {
        if (m_jobs.empty() && !std::exchange(m_wasUsed, false))
            m_socket.reset();
    });
    connect(&context, &Context::linksDoubted, this, [this] {
        if (m_jobs.empty())
            m_socket.reset();
    });
    connect(&context, &Context::ticked, this, &WatchCommitter::onTick);
}

// A primary that hangs resets no socket, so only its silence hints at a failover.
void WatchCommitter::onTick()
{
    if (m_socket && m_socket->isSilent()) {
        Q_EMIT m_topology.doubted();
        if (m_dialledOwner && !m_topology.primaries().contains(m_dialledOwner))
            m_socket->breakWith({ErrorCode::Unavailable, u"it is silent, and was replaced"_s});
    }
    endPause();
}

Pending<void> WatchCommitter::pause()
{
    m_context.keepTicking();
    return m_pause.emplace().pending();
}

void WatchCommitter::endPause()
{
    if (m_pause)
        std::exchange(m_pause, std::nullopt)->resolveNow({});
}

void WatchCommitter::commit(Commit commit, Completion completion)
{
    m_jobs.push_back({std::move(commit), completion, m_context.now()});
    if (m_jobs.size() == 1)
        work();
}

Pending<void> WatchCommitter::work()
{
    m_progress.reset();
    for (Status lastFailure; !m_jobs.empty(); m_jobs.pop_front()) {
        const Job &job = m_jobs.front();
        const Tick since = m_context.later(job.since, m_progress.value_or(job.since));
        if (!m_closed.ok() || (!lastFailure.ok() && m_context.isOverdue(since))) {
            const Status &reason = m_closed.ok() ? lastFailure : m_closed;
            job.completion.fail({ErrorCode::Unavailable, reason.error().message});
            continue;
        }
        m_wasUsed = true;
        const Result<Reply> outcome = co_await commitOne(job);
        lastFailure = outcome;
        if (outcome.ok()
            || (outcome.error().code != ErrorCode::Unavailable
                && outcome.error().code != ErrorCode::OutcomeUnknown))
            m_progress = m_context.now();
        job.completion.finish(outcome);
    }
    co_return {};
}

Pending<Reply> WatchCommitter::commitOne(const Job &job)
{
    const QByteArrayList names = job.commit.keys();
    const std::vector<QByteArrayView> keys(names.begin(), names.end());
    const quint16 slot = m_topology.slotOf(keys.front());
    const Tick start = m_context.now();
    Target target;
    Try last;
    for (int tries = 0; tries < mostTries && m_closed.ok(); ++tries) {
        // Whatever keeps the slot from being served, the Router waits it out or says why not.
        if (!target.isAsked && (!m_router.isIdle(slot) || last.refusal || !last.linkFailure.ok())) {
            const Result<bool> isServed = co_await awaitEarlierCommands(slot, keys);
            if (!isServed.ok())
                co_return isServed.error();
            if (!isServed.value() || !m_topology.owner(slot))
                co_return toReply(CommitOutcome::NotNow);
        }
        Node *node = target.isAsked ? target.node : m_topology.owner(slot);
        const Result<Try> tried = co_await tryOnce(job.commit, keys, node, target.isAsked);
        last = tried.value();
        if (last.outcome)
            co_return *last.outcome;
        if (!last.linkFailure.ok()
            && (last.linkFailure.error().code != ErrorCode::Unavailable
                || m_context.isOverdue(start)))
            break;
        if (!last.refusal)
            continue;
        Node *named = m_router.heed(*last.refusal, node->address());
        target = {named, named && last.refusal->kind == Refusal::Kind::Ask};
        if (named)
            continue;
        if (last.refusal->kind == Refusal::Kind::TryAgain)
            break;
        if (m_context.isOverdue(start))
            co_return m_context.timeoutError(node->address().toString() + u": "_s
                                             + last.refusalText);
        // Waiting for a server to serve is bounded by time.
        --tries;
        co_await pause();
    }
    if (!m_closed.ok() || !last.linkFailure.ok())
        co_return m_closed.ok() ? last.linkFailure.error() : m_closed.error();
    co_return toReply(last.refusal ? CommitOutcome::NotNow : CommitOutcome::Conflict);
}

// False if a migration has split the keys.
Pending<bool> WatchCommitter::awaitEarlierCommands(quint16 slot, Arguments keys)
{
    Pending<Reply> asked =
        m_router.ask({.slot = slot, .lastKey = Entry::toLastWord}, Argv({"EXISTS"}, keys));
    m_context.flushAll();
    const Result<Reply> reply = co_await asked;
    if (!reply.ok())
        co_return reply.error();
    co_return !isError(reply.value(), "TRYAGAIN");
}

Pending<void> WatchCommitter::borrowSocket(Node *node)
{
    if (m_socket && !m_socket->isBroken() && m_socket->address() == node->address())
        co_return {};
    m_socket = dial(m_context, node->address());
    const Result<Greeting> greeting = co_await greet(*m_socket, m_context, Purpose::Lent);
    if (!greeting.ok() || !m_socket) {
        m_socket.reset();
        co_return greeting.ok() ? m_closed.error() : greeting.error();
    }
    if (const std::optional<ClientName> name = greeting.value().name)
        connect(m_socket.get(), &Connection::writesAbandoned, node, [=] { node->fence(*name); });
    co_return {};
}

Pending<Reply> WatchCommitter::ask(const Argv &argv, bool isAsked)
{
    if (isAsked)
        m_socket->push({}, Argv{"ASKING"});
    return m_socket->ask(argv);
}

// After an error the socket may be watching, or inside MULTI, so it is not used again.
WatchCommitter::Try WatchCommitter::endedBy(const Result<Reply> &reply)
{
    m_socket.reset();
    if (!reply.ok() && reply.error().code == ErrorCode::OutcomeUnknown)
        return {.outcome = reply};
    if (!reply.ok())
        return {.linkFailure = reply};
    if (const std::optional<Refusal> refusal = Refusal::of(reply.value()))
        return {.refusal = refusal, .refusalText = errorOf(reply.value()).message};
    return {.outcome = errorOf(reply.value())};
}

// No write is sent until WATCH and MULTI are known to have been accepted: behind a refused WATCH
// it would commit unguarded, and behind a refused MULTI it would run alone.
Pending<WatchCommitter::Try> WatchCommitter::tryOnce(const Commit &commit, Arguments keys,
                                                     Node *node, bool isAsked)
{
    m_dialledOwner = isAsked ? nullptr : node;
    const Result<void> borrowed = co_await borrowSocket(node);
    if (!borrowed.ok())
        co_return Try{.linkFailure = borrowed};

    const std::vector<const Command *> reads = commit.reads();
    std::vector<Pending<Reply>> asked;
    asked.push_back(ask(Argv({"WATCH"}, keys), isAsked));
    for (const Command *read : reads)
        asked.push_back(ask(Argv(*read, false), isAsked));
    asked.push_back(ask({"MULTI"}, isAsked));
    m_socket->flush();
    const auto replies = co_await whenAll(std::move(asked));

    QList<Result<Reply>> answers;
    for (qsizetype index = 0; index < replies.value().size(); ++index) {
        const Result<Reply> &reply = replies.value()[index];
        const bool isRead = index > 0 && index <= std::ssize(reads);
        if (!reply.ok()
            || (isError(reply.value()) && !(isRead && isError(reply.value(), "WRONGTYPE"))))
            co_return endedBy(reply);
        if (isRead)
            answers.append(resultOf(reads[index - 1]->op, reads[index - 1]->key, reply.value()));
    }
    const Result<bool> admitted = commit.admits(answers);
    if (admitted.ok() && !admitted.value()) {
        Pending<Reply> discarding = m_socket->askNow({"DISCARD"});
        const Result<Reply> discarded = co_await discarding;
        if (!discarded.ok() || isError(discarded.value()))
            m_socket.reset();
        co_return Try{.outcome = toReply(CommitOutcome::Conflict)};
    }
    if (admitted.ok())
        co_return co_await execute(commit, keys);

    // The reads were not atomic, so an empty transaction shows whether the error is a true one.
    const Commit nothing;
    Result<Try> checked = co_await execute(nothing, keys);
    if (checked.value().outcome && checked.value().outcome->ok())
        checked.value().outcome = admitted.error();
    co_return checked;
}

Pending<WatchCommitter::Try> WatchCommitter::execute(const Commit &commit, Arguments keys)
{
    std::vector<Pending<Reply>> asked;
    // Naming every key makes the server notice one that was created where its slot is moving to.
    if (m_topology.isCluster())
        asked.push_back(m_socket->ask(Argv({"EXISTS"}, keys)));
    for (const Command &write : commit.writes)
        asked.push_back(m_socket->ask(Argv(write, false)));
    asked.push_back(m_socket->ask({"EXEC"}, !commit.writes.empty()));
    m_socket->flush();
    const auto replies = co_await whenAll(std::move(asked));

    const Result<Reply> &executed = replies.value().last();
    if (!executed.ok())
        co_return endedBy(executed);
    if (isError(executed.value())) {
        const auto isRefused = [](const Result<Reply> &reply) { return isError(reply.value()); };
        Reply cause = std::ranges::find_if(replies.value(), isRefused)->value();
        // "EXECABORT Transaction discarded because of: READONLY ..."
        if (const qsizetype colon = cause.view().indexOf(": ");
            isError(cause, "EXECABORT") && colon > 0)
            cause = Reply::error(cause.toBytes().mid(colon + 2));
        co_return endedBy(cause);
    }
    if (executed.value().isNull())
        co_return Try();
    for (const Reply &result : executed.value().items()) {
        if (isError(result)) {
            co_return Try{
                .outcome = Error(ErrorCode::OutcomeUnknown, u"the commit may be applied in part: "_s
                                                                + errorOf(result).message)};
        }
    }
    Try done{.outcome = toReply(CommitOutcome::Applied)};
    if (commit.replicas > 0)
        done.outcome = co_await awaitReplicas(commit.replicas);
    co_return done;
}

// WAIT blocks its connection and counts only that connection's writes, which is why it is here.
Pending<Reply> WatchCommitter::awaitReplicas(int replicas)
{
    const qint64 patience = std::max<qint64>(m_context.settings.timeout.count() * 3 / 4, 1);
    Pending<Reply> asked =
        m_socket->askNow({"WAIT", NumberText(replicas).view(), NumberText(patience).view()});
    const Result<Reply> confirmed = co_await asked;
    if (confirmed.ok() && !isError(confirmed.value()) && confirmed.value().toInteger() >= replicas)
        co_return toReply(CommitOutcome::Applied);

    QString cause = confirmed.ok() ? errorOf(confirmed.value()).message : confirmed.error().message;
    if (confirmed.ok() && !isError(confirmed.value()))
        cause = u"only %1 of %2 replicas confirmed it"_s.arg(confirmed.value().toInteger())
                    .arg(replicas);
    co_return Error(ErrorCode::OutcomeUnknown,
                    u"the primary applied the commit, but a failover may lose it: "_s + cause);
}

void WatchCommitter::close(const Error &error)
{
    m_closed = error;
    m_socket.reset();
    endPause();
}

} // namespace kv::redis
