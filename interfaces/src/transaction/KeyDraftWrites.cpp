#include "KeyDraft.h"

#include <KvBridge/Numbers.h>

#include <QtCore/QtNumeric>

namespace kv::detail {

namespace {

bool isWithin(double score, ScoreBound min, ScoreBound max)
{
    return (min.exclusive ? score > min.score : score >= min.score)
           && (max.exclusive ? score < max.score : score <= max.score);
}

} // namespace

std::optional<Status> KeyDraft::write(const Command &command)
{
    if (const KeyType type = traitsOf(command.op).type; type != KeyType::None) {
        std::optional<Status> became = becomeType(type);
        if (!became || !became->ok())
            return became;
    }
    switch (command.op) {
    case Op::PutIfAbsent: {
        const std::optional<KeyType> type = currentType();
        if (!type)
            return std::nullopt;
        if (*type != KeyType::None)
            break;
        [[fallthrough]];
    }
    case Op::Put:
        replace(KeyType::String);
        setCell({}, Reply::string(command.value.toByteArray()));
        break;
    case Op::Remove: replace(KeyType::None); break;
    case Op::HashPut:
    case Op::SetAdd: setCell(command.member, Reply::string(command.value.toByteArray())); break;
    case Op::SortedAdd: setCell(command.member, Reply::real(command.score)); break;
    case Op::HashRemove:
    case Op::SetRemove:
    case Op::SortedRemove: setCell(command.member, Reply()); break;
    case Op::Increment:
    case Op::HashIncrement: return increment(command);
    case Op::SortedIncrement: return incrementScore(command);
    case Op::SortedRemoveByScore: return removeByScore(command);
    default: break;
    }
    return Status();
}

void KeyDraft::replace(KeyType type)
{
    m_type = type;
    m_replaced = true;
    m_cells.clear();
    m_presentCells = 0;
    m_removedRanges.clear();
}

void KeyDraft::setCell(QByteArrayView name, Reply value)
{
    Cell &cell = m_cells[name.toByteArray()];
    m_presentCells += (value.isNull() ? 0 : 1) - (cell.isPresent() ? 1 : 0);
    cell = {std::move(value), {}, {}};
}

std::optional<Status> KeyDraft::becomeType(KeyType type)
{
    if (showsStoredOnly()) {
        m_type = m_requiredType = type;
    } else if (m_type != type) {
        const std::optional<KeyType> held = currentType();
        if (!held)
            return std::nullopt;
        if (*held != KeyType::None)
            return wrongTypeError(m_key);
        replace(type);
    }
    return Status();
}

std::optional<Status> KeyDraft::increment(const Command &command)
{
    const QByteArray name = command.member.toByteArray();
    const auto found = m_cells.find(name);
    const bool isBlind = found == m_cells.end() ? !m_replaced && !m_stored.peek(pointRead(name))
                                                : found->second.delta.has_value();
    qint64 delta = found == m_cells.end() ? 0 : found->second.delta.value_or(0);
    if (isBlind && !qAddOverflow(delta, command.number, &delta)) {
        setCell(name, Reply::integer(0));
        m_cells[name].delta = delta;
        IntegerRange &range = m_requiredIntegers[name];
        range.lowest = std::max(range.lowest, IntegerRange().lowest - std::min<qint64>(delta, 0));
        range.highest =
            std::min(range.highest, IntegerRange().highest - std::max<qint64>(delta, 0));
        return Status();
    }

    const std::optional<Result<Reply>> before = cellValue(name);
    if (!before || !before->ok())
        return before;
    const Reply &stored = before->value();
    Result<qint64> sum = addToInteger(
        stored.isNull() ? std::nullopt : std::optional(stored.toBytes()), command.number);
    if (sum.ok())
        setCell(name, Reply::string(NumberText(sum.value()).toBytes()));
    return sum;
}

std::optional<Status> KeyDraft::incrementScore(const Command &command)
{
    const QByteArray name = command.member.toByteArray();
    const auto found = m_cells.find(name);
    const bool isBlind = found == m_cells.end() ? !m_replaced && m_removedRanges.empty()
                                                : found->second.isRelative();
    // Only infinity added to its opposite can fail.
    if (isBlind && std::isfinite(command.score)) {
        if (found == m_cells.end())
            setCell(name, Reply::real(0));
        m_cells[name].addends.push_back(command.score);
        return Status();
    }

    const std::optional<Result<Reply>> before = cellValue(name);
    if (!before || !before->ok())
        return before;
    Result<double> sum = addToScore(before->value().toDouble(), command.score);
    if (sum.ok())
        setCell(name, Reply::real(sum.value()));
    return sum;
}

std::optional<Status> KeyDraft::removeByScore(const Command &command)
{
    bool known = true;
    for (const auto &[name, cell] : m_cells) {
        if (cell.isRelative() && !cellValue(name))
            known = false;
    }
    if (!known)
        return std::nullopt;
    for (const auto &[name, cell] : m_cells) {
        if (cell.isPresent() && isWithin(cell.value.toDouble(), command.min, command.max))
            setCell(name, Reply());
    }
    if (!m_replaced)
        m_removedRanges.emplace_back(command.min, command.max);
    return Status();
}

void KeyDraft::appendGuards(std::vector<Guard> &guards,
                            const std::function<bool(KeyType)> &typeIsRead)
{
    // Reading an integer fails on a key of another type, so that checks the type too.
    const Op read = m_requiredType == KeyType::Hash ? Op::HashGet : Op::Get;
    for (const auto &[name, range] : m_requiredIntegers) {
        guards.push_back({StoredCommand({.op = read, .key = m_key, .member = name}), m_requiredType,
                          range.lowest, range.highest});
    }
    if (m_requiredIntegers.empty() && m_requiredType != KeyType::None
        && !typeIsRead(m_requiredType))
        guards.push_back({StoredCommand({.op = Op::Type, .key = m_key}), m_requiredType});
}

} // namespace kv::detail
