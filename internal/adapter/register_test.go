package adapter

func init() { Register() }
