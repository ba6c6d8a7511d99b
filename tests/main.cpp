#include "support/Suite.h"

#include <QtCore/QCoreApplication>

int main(int argc, char **argv)
{
    const QCoreApplication application(argc, argv);
    return test::runNamed(QCoreApplication::arguments());
}
