package v1alpha1

// Stream is the messages that Canal or Debezium publishes to a broker.
// +kubebuilder:validation:XValidation:rule="[has(self.rocketMQ), has(self.rabbitMQ), has(self.pulsar), has(self.kafka)].exists_one(set, set)",message="set exactly one of rocketMQ, rabbitMQ, pulsar and kafka"
// +kubebuilder:validation:XValidation:rule="!has(self.timeZone) || self.format == 'Canal'",message="timeZone is only for Canal, since Debezium publishes UTC"
type Stream struct {
	// Format is Canal, for its flat JSON or its protobuf, or Debezium, for its JSON with or without schemas.
	Format StreamFormat `json:"format"`
	// Database holds the tables of rules that name no database of their own.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Database string `json:"database"`
	// TimeZone is that of Canal's JVM, such as UTC or Asia/Shanghai. Canal spells a TIMESTAMP in that zone, so a key can hold
	// one only if this is set.
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
	// RocketMQ reads topics of RocketMQ.
	RocketMQ *RocketMQStream `json:"rocketMQ,omitempty"`
	// RabbitMQ reads an exchange of RabbitMQ.
	RabbitMQ *RabbitMQStream `json:"rabbitMQ,omitempty"`
	// Pulsar reads topics of Pulsar.
	Pulsar *PulsarStream `json:"pulsar,omitempty"`
	// Kafka reads topics of Kafka.
	Kafka *KafkaStream `json:"kafka,omitempty"`
}

// StreamFormat names the publisher of a stream.
// +kubebuilder:validation:Enum=Canal;Debezium
type StreamFormat string

// The formats.
const (
	StreamCanal    StreamFormat = "Canal"
	StreamDebezium StreamFormat = "Debezium"
)

// TopicName is the name of a topic, or of a consumer group.
// +kubebuilder:validation:MaxLength=249
// +kubebuilder:validation:Pattern=`^[-=:.%|\w]+$`
type TopicName = string

// Topics says which topics are read, and under what name.
type Topics struct {
	// Topic has the changes.
	Topic TopicName `json:"topic"`
	// OtherTopics are read too. Debezium has a topic for each table, one for DDL and one for heartbeats.
	// +kubebuilder:validation:MaxItems=255
	OtherTopics []TopicName `json:"otherTopics,omitempty"`
	// Group is the consumer group, or Pulsar's subscription, in which messages are acknowledged. It must be the policy's own.
	// The default is made from stateID.
	Group TopicName `json:"group,omitempty"`
}

// RocketMQStream is topics of RocketMQ.
type RocketMQStream struct {
	RocketMQ `json:",inline"`
	Topics   `json:",inline"`
}

// PulsarStream is topics in one namespace of Pulsar.
type PulsarStream struct {
	Pulsar `json:",inline"`
	Topics `json:",inline"`
}

// KafkaStream is topics of Kafka.
type KafkaStream struct {
	Kafka  `json:",inline"`
	Topics `json:",inline"`
}

// RabbitMQStream is an exchange of RabbitMQ, to which unstale binds a stream queue of its own.
type RabbitMQStream struct {
	RabbitMQ `json:",inline"`
	// Exchange is the one that the publisher sends to. It must exist.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Exchange string `json:"exchange"`
	// RoutingKeys are those to bind. Canal sends its topic's name as the routing key. On a topic exchange, # takes all.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=255
	RoutingKeys []string `json:"routingKeys"`
}
