#pragma once

#include "market/Market.h"

namespace market::cli {

void printLine(const QString &line);
void printProblem(const QString &line);

QString asText(const QList<User> &users, const QList<Listing> &listings);
QString asJson(const QList<User> &users, const QList<Listing> &listings);

} // namespace market::cli
