#pragma once

#include "Router.h"

#include <deque>

namespace kv::redis {

/// Keeps calls in order ahead of the Router while one of them cannot be routed yet: before the
/// first handshake, and while a command's keys are being looked up.
class Gate : public QObject
{
    Q_OBJECT

public:
    /// Gives false to be tried again later. It runs only once the mode is known.
    using Action = std::function<bool()>;

    Gate(Context &context, Topology &topology, Router &router);

    [[nodiscard]] bool isOpen() const
    {
        return m_stages.empty() && m_topology.mode() != Topology::Mode::Unknown;
    }

    /// Any command on one key.
    KV_HOT void send(const Command &command, Completion completion)
    {
        const Entry entry{.receiver = completion.receiver,
                          .index = completion.index,
                          .slot = m_topology.slotOf(command.key),
                          .since = m_context.now(),
                          .op = command.op,
                          .writes = traitsOf(command.op).writes,
                          .isRouted = true};
        const Argv argv(command, m_context.settings.isProxy);
        if (isOpen())
            m_router.send(entry, argv);
        else
            lastStage().requests.push(entry, argv);
    }
    /// Runs `action` in its turn, or fails `completion` if that does not come.
    void run(Action action, Completion completion);

    /// Something that an action waits for may have happened.
    void retry();
    void close(const Error &error);

private:
    struct Stage
    {
        RequestQueue requests;
        Action action; ///< After the requests; may be null.
        Completion completion;
        Tick since = 0;
    };

    Stage &lastStage();
    void advance();
    void failWhile(const std::function<bool(Tick)> &isDue, const Error &error);

    Context &m_context;
    Topology &m_topology;
    Router &m_router;
    std::deque<Stage> m_stages;
    std::optional<Tick> m_progress;
    QTimer m_timer{this};
};

} // namespace kv::redis
