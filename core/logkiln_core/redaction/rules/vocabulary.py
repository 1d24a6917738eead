"""Words that identify nobody and unlock nothing."""


def _words(text: str) -> frozenset[bytes]:
    return frozenset(text.encode().split())


# Accounts that come with an image, a service or a CI system, and roles.
STOCK_ACCOUNTS = _words("""
    root runner runneradmin runner~1 runner_admin travis circleci jenkins gitlab-runner gitlab buildkite buildkite-agent
    vsts vssadministrator azureuser azdevops cloudtest appveyor teamcity bamboo buildbot builder build builds buildd
    buildagent agent worker cltbld mockbuild mock abuild sbuild pbuilder koji copr drone semaphore distiller codespace
    codespaces vscode gitpod jovyan vagrant docker ubuntu debian centos fedora alpine ec2-user cloud-user core pi
    piwheels admin administrator admini~1 containeradministrator containeruser user users username guest nobody nogroup
    nonroot daemon bin sys adm staff wheel sudo system public default shared all app apps appuser application service
    www www-data apache nginx httpd tomcat node npm python conda mambauser linuxbrew gradle maven go rust postgres mysql
    mariadb redis mongodb mongo rabbitmq elastic elasticsearch oracle sa hadoop hdfs yarn spark git svn hg ftp anonymous
    ci cd bot deploy deployer release test tests tester testuser testing dev developer demo example foo bar me you
    yourname someone oauth oauth2 token x-access-token x-token-auth gitlab-ci-token __token__ api apikey aws
    github github-actions actions dependabot renovate web-flow unknown none null
""")

# Accounts that packages create.
SYSTEM_ACCOUNTS = _words("""
    shutdown halt sync games lp news uucp irc gnats backup bind named postfix usbmux messagebus dbus sshd syslog ntp
    chrony polkitd avahi colord dnsmasq dhcpcd tss tcpdump rpc rpcuser memcache zookeeper cassandra sphinx pulse _apt
""")

# Values of a setting whose name merely sounds secret, and what other tools print in place of a secret.
NOT_SECRETS = _words("""
    true false yes no on off none null nil nan undefined unset empty blank missing absent present set notset enabled
    disabled enable disable required optional default auto always never unknown invalid valid expired ok error failed
    redacted hidden masked filtered censored removed omitted sensitive secure protected encrypted suppressed scrubbed
    str string bytes int integer bool boolean any object dict list char text varchar function read write read-all
    write-all inherit include omit same-origin basic bearer digest negotiate ntlm oauth oauth2 oidc jwt env stdin prompt
    file keyring n/a na not new await lambda self this todo tbd placeholder
""")

COMMON_WORDS = _words("""
    a about above access account accounts action active add added address after again against agent allow allowed
    already also an and another any archive are argument arguments array artifact artifacts as assets at attempt auth
    authentication author authors automatically available back backend backup bad base based be because been before
    being below beta between big bill black blue body both branch broker brown browser bug bugs building but by cache
    call called can cannot case central change changed changeit changeme check class clean client clients close cloud
    cluster code command commit common community compile compiler complete config configuration configure configured
    connect connection console contact container content context control copy correct could create created credential
    credentials current custom dashboard data database date day db debug defined delete denied dependency deprecated
    description desktop details development device did directory disk dist do doc docs documents does domain done down
    download downloads driver dummy during each edge email end endpoint engine enter entry environment errors event
    exception exist existing exists exit expected external fail failure fake feature field files final first fix flag
    folder following for format found foundation free from front frontend full gateway generated get given global good
    grant gray green group had has have head header hello help here his home host hostname hosts how http https id if
    ignored image images import in incorrect index info information init input insecure inside install installed
    instance instead interface internal into is issue it item its java job jobs just kafka key keys king label large
    last latest length level lib library like line link linux little load local localhost location lock log logged login
    logs long low mac machine macos mail main maintainer maintainers make manager many map mark master match max may
    member memory message method min minio mirror mode model module more most must my name named namespace native need
    needed needs net network next nightly nodes noreply normal note nothing now number of old once one only open
    operator option options or org origin other our out output over owner package packages page parameter parent pass
    passed passphrase passwd password passwords path pattern pending people permission person pipeline platform please
    plugin policy pool port prefix primary private process prod production profile program project projects property
    provided provider proxy publish pull push query queue range ray record red registry remote replica repo report
    repository request requests requires reset resource resources response result retry review role rule run running
    runtime same sample save schema scope script search second secret secrets security see select send server servers
    services session settings setup shell short should sign since site size skip skipped skipping slave small so socket
    software some source space specified src ssh stable stack stage staging standard start started state static status
    step stop storage store stored stream success successful successfully such support sure target task team temp
    template than that the their them then there these they thread time timeout tmp to tokens too tool tools total
    trace try two type unable under unit until up update updated upload upstream url usage use used using value values
    variable version via view virtual volume want warning was we web were what when where which while white who will
    windows with without word work workers workflow working workspace would wrong young your yours
    principal jar war pom http1 anyone cargo clang cmake everyone gcc git javac npm pip rustc timer scm dead pid rpm
    autoconf automake cron
    123456 12345678 123456789 1234567890 password1 password123 test123 admin123 qwerty
""")

# What applications, and so their accounts and hosts, are named after. Such a name goes only where it is one.
PLAIN_WORDS = _words("""
    academy accounting activity address admission advert agency agenda airflow airline album alert analysis analytic
    answer apartment appointment approval article asset assistant auction audio audit auditor automation award badge
    balance bank banking banner basket batch benchmark bike billing binary blog board bonus book booking bookmark
    bookstore bridge bucket budget bundle business cafe calculator calendar camera campaign campus canary car card
    career cart cash catalog catalogue category channel chart chat checkout cinema city claim classroom clinic club
    coffee collection collector college comment commerce company compliance component conference consumer contest
    contract controller conversation cookbook counter country coupon course coverage crawler credit currency customer
    dataset datastore deal delivery department deposit design desk diary dictionary digest direct discount discovery
    dispatch display django doctor document donation draft drive drupal economy editor education election employee
    energy enterprise estate exam exchange executor expense experiment explorer export exporter factory family farm feed
    feedback film filter finance fitness fixture flask fleet flight flow food forecast form forum friend fund gallery
    game garage garden gift grafana graph grid grocery guide harbor health helpdesk history holiday hospital hotel house
    household hub identity importer inbox incident indexer ingest insight insurance integration intranet inventory
    invoice journal journey keycloak kiosk kitchen knowledge lab laravel lead learning lease ledger legacy lesson letter
    licence license list listing loader loan lobby logger logistic loyalty magazine mailer maintenance manual market
    marketing marketplace material matrix meal media medical meeting membership menu merchant messaging metadata meter
    metric migration migrator mobile money monitor monitoring movie museum music newsletter notebook notification
    notifier observer offer office order organization outbox panel paper parcel parking parser partner party patient
    payment payroll pension pet pharmacy phone photo picture pizza place plan planner planning player playground
    playlist podcast poll portal portfolio post practice preview price pricing printer producer product promotion
    publisher purchase quality question quiz quote radio rails rating reader readonly readwrite receipt recipe
    recommendation refund register registration relay reminder rental replication replicator reporter reporting research
    reservation restaurant retail reward risk room route router routing salary sale sandbox scanner schedule scheduler
    school score scraper seller sender sensor sentry shard share shelf shipment shipping shop shopping signal simulation
    snapshot social song sonar sport staffing station statistic stats stock story student studio study subscriber
    subscription supplier supply survey table talk tax taxi teacher telemetry tenant terminal theme ticket timeline
    timesheet todo topic tour tournament tracker tracking trade trading traffic train training transaction transfer
    translation transport travel treasury trial trip tutorial university uploader vault vehicle vendor venue video
    viewer visit visitor voice vote voucher wallet warehouse watcher weather webapp webshop website widget wiki
    wordpress workshop world writer zone
""")

# Frequent first names that are not also words.
FIRST_NAMES = _words("""
    aaron abdul adam adrian ahmed aisha akira alan albert alberto alejandro aleksandr alessandro alex alexander
    alexandra alexei alice alicia alison amanda amir amit amy ana anders andre andrea andreas andrei andrew andy angela
    anil anita ann anna anne anthony antoine anton antonio arjun arthur ashley barbara ben benjamin bernard beth bjorn
    bob boris brandon brenda brian bruce bruno carl carla carlos carmen carol caroline catherine charles charlie
    charlotte chen chloe chris christian christina christine christopher claire clara claudia colin craig cynthia dan
    dana daniel daniela dave david deborah deepak denis dennis derek diana diego dmitri dmitry donald donna douglas
    eduardo edward elena elizabeth ellen emily emma eric erik erin ethan eva fatima felix fernando fiona florian
    francesco francisco frank fred gabriel gary george gerald giovanni giulia greg gregory hannah hans harry hassan
    heather helen henrik henry hiroshi ian ibrahim igor ines ingrid irina isaac isabel ivan jack jacob jacques james
    jamie jane janet jason javier jean jeff jeffrey jennifer jens jeremy jessica jill jim joan joao joe joel johan
    johannes john jon jonas jonathan jorge jose joseph josh joshua juan judith julian julie julien justin karen
    karin karl kate katherine kathleen katie keith kelly ken kenji kenneth kevin kim klaus kyle larry lars laura lauren
    lena leo liam linda lisa louis luca lucas lucy luis lukas luke manuel marc marco marcus margaret maria marie marina
    mario markus marta martha martin mary matt matteo matthew matthias maya megan mehmet mei melissa michael michel
    michelle miguel mike mikhail mohamed mohammed monica muhammad nadia nancy natalia natalie nathan neha neil nicholas
    nick nicolas nicole nikhil nikolai nina noah olga oliver olivia omar oscar pablo pamela paolo patricia patrick paul
    paula pavel pedro peter petra philip philipp pierre piotr pooja priya rachel rafael rahul raj rajesh ralph ravi
    raymond rebecca ricardo richard rick rita rob robert roberto roger rohan ronald ruth ryan sam samantha samuel sandra
    sanjay sara sarah scott sean sebastian sergei sergey sergio sharon silvia simon sofia sophia sophie stefan stephanie
    stephen steve steven sunil susan sven takashi tanya teresa thomas tim timothy tina tobias todd tom tomas tomasz tony
    tyler vanessa victor vijay vikram vincent vladimir walter wei wendy william wolfgang xavier yuki yuri yusuf zachary
    zoe
""")

# Strict redaction leaves these and their subdomains: public registries, forges and projects.
PUBLIC_HOSTS = _words("""
    localhost github.com githubusercontent.com gitlab.com bitbucket.org python.org pypa.io
    piwheels.org nodejs.org maven.org apache.org gradle.org
    sonatype.org crates.io rust-lang.org golang.org go.dev rubygems.org nuget.org packagist.org cpan.org docker.io
    docker.com ghcr.io quay.io gcr.io ubuntu.com launchpad.net alpinelinux.org fedoraproject.org centos.org
    opensuse.org archlinux.org gnu.org kernel.org llvm.org cmake.org w3.org microsoft.com aka.ms travis-ci.org
    travis-ci.com
""")
