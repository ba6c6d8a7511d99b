#include "Locator.h"

namespace kv::redis {

using namespace Qt::StringLiterals;

namespace {

constexpr qint64 lookEveryMs = 200;

} // namespace

Locator::Locator(Context &context, Topology &topology)
    : QObject(&context), m_context(context), m_topology(topology)
{
    topology.setVetting(
        [this](Node &node, const Greeting &greeting) { return vet(node, greeting); });
    m_timer.setSingleShot(true);
    m_timer.callOnTimeout(this, [this] {
        m_sinceLook.start();
        look();
    });
    connect(&topology, &Topology::doubted, this, &Locator::doubt);
    connect(&topology, &Topology::ownersChanged, this, &Locator::noteFormerPrimaries);
    connect(&context, &Context::healthCheckDue, this, &Locator::doubt);
    connect(&context, &Context::ticked, this, &Locator::onTick);
    doubt();
}

void Locator::doubt()
{
    if (m_timer.isActive() || m_isClosed)
        return;
    const qint64 waited = m_sinceLook.isValid() ? m_sinceLook.elapsed() : lookEveryMs;
    m_timer.start(int(std::max<qint64>(lookEveryMs - waited, 0)));
}

// A primary that hangs resets no socket, so only its silence hints at a failover.
void Locator::onTick()
{
    if (m_topology.mode() == Topology::Mode::Unknown && !m_topology.isHopeless())
        doubt();
    for (Node *node : m_topology.wantedNodes()) {
        if (!node->link() || !node->link()->isSilent())
            continue;
        doubt();
        if (m_formerPrimaries.removeOne(node))
            node->link()->breakWith({ErrorCode::Unavailable, u"it is silent, and was replaced"_s});
    }
}

void Locator::noteFormerPrimaries()
{
    m_formerPrimaries += std::exchange(m_primaries, m_topology.primaries());
    m_formerPrimaries.removeIf(
        [this](Node *node) { return !node->link() || m_primaries.contains(node); });
}

void Locator::close()
{
    m_isClosed = true;
    m_timer.stop();
}

} // namespace kv::redis
