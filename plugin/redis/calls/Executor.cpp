#include "Executor.h"

#include "CommandInfo.h"
#include "CommandRules.h"

#include <KvBridge/Commit.h>
#include <KvBridge/WhenAll.h>

namespace kv::redis {

using namespace Qt::StringLiterals;

namespace {

constexpr qsizetype mostDescriptions = 2000;

quint8 wordIndex(std::size_t position)
{
    return quint8(std::min<std::size_t>(position, Entry::toLastWord));
}

} // namespace

void Executor::submit(const Command &command, Completion completion)
{
    if (const Status shareable = checkShareable(command.list, false); !shareable.ok())
        return completion.fail(shareable.error());
    const bool isForAll = command.op == Op::ExecuteOnPrimaries;
    if (m_context.settings.isProxy && (isForAll || !isFitForProxy(command.list))) {
        return completion.fail(
            {ErrorCode::Unsupported, u"a proxy takes only commands that name a key, and PING"_s});
    }
    m_gate.run(
        [this, isForAll, completion, stored = StoredCommand(command)] {
            return isForAll ? trySendToPrimaries(stored.list, completion)
                            : trySend(stored.list, completion);
        },
        completion);
}

bool Executor::isReadOnly(Arguments argv) const
{
    return CommandInfo(m_descriptions.value(nameOf(argv)), argv).isReadOnly();
}

std::optional<Reply> Executor::describe(Arguments argv)
{
    if (m_context.settings.isProxy)
        return Reply();
    const QByteArray name = nameOf(argv);
    if (const auto known = m_descriptions.constFind(name); known != m_descriptions.cend())
        return *known;
    for (const Node *primary : m_topology.primaries()) {
        const bool isUnderWay = m_lookingUpOn && !m_lookingUpOn->isSilent();
        if (!isUnderWay && primary->link() && !primary->link()->isSilent())
            lookUp(primary->link(), name);
    }
    return std::nullopt;
}

Pending<void> Executor::lookUp(Connection *link, QByteArray name)
{
    m_lookingUpOn = link;
    Pending<Reply> asked = link->askNow({"COMMAND", "INFO", name});
    const Result<Reply> reply = co_await asked;
    m_lookingUpOn.clear();
    if (m_descriptions.size() >= mostDescriptions)
        m_descriptions.clear();
    // If the user may not ask, the keys are guessed, and a redirect mends a wrong guess.
    if (reply.ok() && !Refusal::of(reply.value())) {
        m_descriptions.insert(name, reply.value().items().value(0));
        m_gate.retry();
    }
    co_return {};
}

quint16 Executor::anyServedSlot() const
{
    for (quint16 slot = 0; m_topology.isCluster() && slot < slotCount; ++slot) {
        if (m_router.openLink(slot))
            return slot;
    }
    return 0;
}

bool Executor::trySend(Arguments argv, Completion completion)
{
    if (const Node *only = m_topology.primaries().value(0);
        only && only->isHopeless()
        && std::ranges::all_of(m_topology.primaries(), &Node::isHopeless)) {
        completion.fail(only->problem().error());
        return true;
    }
    const std::optional<Reply> description = describe(argv);
    if (!description)
        return false;
    const CommandInfo info(*description, argv);
    QByteArrayList keys;
    for (const std::size_t position : info.keys())
        keys.append(argv[position].toByteArray());

    Status verdict = checkShareable(argv, info.blocks());
    if (verdict.ok() && m_topology.isCluster())
        verdict = requireOneSlot(keys);
    // A command that is unknown or lacks its key is for the server to explain.
    const bool needsNoKeys =
        isKnownToHaveNoKeys(argv) || (!description->isNull() && !info.takesKeys());
    if (verdict.ok() && m_topology.isCluster() && keys.isEmpty() && needsNoKeys
        && !isAnsweredByAnyNode(argv)) {
        verdict =
            Error(ErrorCode::InvalidArgument,
                  u"execute() refuses %1 on a cluster: it would answer for one node only; use "
                  "executeOnPrimaries()"_s.arg(QString::fromUtf8(nameOf(argv))));
    }
    if (!verdict.ok()) {
        completion.fail(verdict.error());
        return true;
    }
    m_router.send({.receiver = completion.receiver,
                   .index = completion.index,
                   .slot = keys.isEmpty() ? anyServedSlot() : m_topology.slotOf(keys.first()),
                   .since = m_context.now(),
                   .firstKey = keys.isEmpty() ? quint8(1) : wordIndex(info.keys().front()),
                   .lastKey = keys.isEmpty() ? quint8(0) : wordIndex(info.keys().back()),
                   .writes = !info.isReadOnly() && nameOf(argv) != "PING",
                   .isRouted = true,
                   .isScript = isScript(argv)},
                  Argv(argv));
    return true;
}

// It waits for earlier calls to be in their pipelines, so that FLUSHALL comes after them.
bool Executor::trySendToPrimaries(Arguments argv, Completion completion)
{
    const QList<Node *> primaries = m_topology.primaries();
    const auto isDown = [](const Node *node) { return !node->link(); };
    const auto down = std::ranges::find_if(primaries, isDown);
    if (primaries.isEmpty() || (down != primaries.end() && !(*down)->problem().ok())) {
        completion.fail(m_topology.problem().error());
        return true;
    }
    if (down != primaries.end() || m_router.isRegrouping())
        return false;

    std::vector<Pending<Reply>> replies;
    for (const Node *primary : primaries)
        replies.push_back(primary->link()->ask(Argv(argv), true));
    gather(primaries, std::move(replies), completion);
    return true;
}

Pending<void> Executor::gather(QList<Node *> primaries, std::vector<Pending<Reply>> replies,
                               Completion completion)
{
    const auto results = co_await whenAll(std::move(replies));
    QList<Reply> byAddress;
    QList<KeyError> failures;
    for (qsizetype index = 0; index < primaries.size(); ++index) {
        const Result<Reply> &sent = results.value()[index];
        const Result<Reply> result = sent.ok() ? resultOf(Op::Execute, {}, sent.value()) : sent;
        const QByteArray address = primaries[index]->address().toString().toUtf8();
        if (result.ok())
            byAddress << Reply::string(address) << result.value();
        else
            failures.append({address, index, result.error().code, result.error().message});
    }
    if (failures.isEmpty()) {
        completion.succeed(Reply::map(byAddress));
        co_return {};
    }
    Error error = Error::ofKeys(failures);
    error.message.replace(0, qstrlen("key"), u"primary"_s);
    completion.fail(error);
    co_return {};
}

} // namespace kv::redis
